// direct3d.exe dxc|fxc debug|release FILE...
//
// Compiles each HLSL file with the flags that wgpu gives that compiler, and fails if any is refused.
// wgpu has it optimise only in a release build. A file's first line is "// ENTRY_POINT". The compiler
// is dxc.dll or fxc.dll beside this program: under its usual name, wine would load its own FXC.

#define COBJMACROS
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The parts of DXC's interface that are called, as MinGW has no header for it.
typedef struct { const void *text; SIZE_T size; UINT code_page; } DxcSource;
typedef struct DxcResult {
    struct {
        void *unknown[3];
        HRESULT (WINAPI *status)(struct DxcResult *, HRESULT *);
        void *code;
        HRESULT (WINAPI *messages)(struct DxcResult *, ID3DBlob **);
    } *methods;
} DxcResult;
typedef struct DxcCompiler {
    struct {
        void *unknown[3];
        HRESULT (WINAPI *compile)(struct DxcCompiler *, const DxcSource *, const wchar_t **, UINT,
                                  void *includes, const GUID *, DxcResult **);
    } *methods;
} DxcCompiler;
typedef HRESULT (WINAPI *DxcCreate)(const GUID *, const GUID *, DxcCompiler **);

static const GUID DXC_CLASS =
    {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID DXC_COMPILER_3 =
    {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID DXC_RESULT =
    {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

static void require(int holds, const char *what, const char *subject) {
    if (!holds) {
        fprintf(stderr, "cannot %s %s\n", what, subject);
        exit(2);
    }
}

static void *function(const char *library, const char *name) {
    HMODULE module = LoadLibraryA(library);
    void *found = module ? (void *)GetProcAddress(module, name) : NULL;
    require(found != NULL, "load", library);
    return found;
}

static HRESULT with_fxc(const char *text, const char *entry, int optimises, ID3DBlob **messages) {
    pD3DCompile compile = function("fxc.dll", "D3DCompile");
    ID3DBlob *code;
    UINT flags = D3DCOMPILE_ENABLE_STRICTNESS | (optimises ? 0 : D3DCOMPILE_SKIP_OPTIMIZATION);
    return compile(text, strlen(text), "kernel", NULL, NULL, entry, "cs_5_1", flags, 0, &code,
                   messages);
}

static HRESULT with_dxc(const char *text, const char *entry, int optimises, ID3DBlob **messages) {
    DxcCreate create = function("dxc.dll", "DxcCreateInstance");
    DxcCompiler *compiler;
    require(SUCCEEDED(create(&DXC_CLASS, &DXC_COMPILER_3, &compiler)), "start", "DXC");

    wchar_t wide_entry[256];
    mbstowcs(wide_entry, entry, ARRAYSIZE(wide_entry));
    const wchar_t *flags[] = {L"-E", wide_entry, L"-T", L"cs_6_6", L"-HV", L"2018", L"-no-warnings",
                              L"-Ges", L"-enable-16bit-types", optimises ? L"-O3" : L"-Od"};
    DxcSource source = {text, strlen(text), CP_UTF8};
    DxcResult *result;
    HRESULT status = compiler->methods->compile(compiler, &source, flags, ARRAYSIZE(flags), NULL,
                                                &DXC_RESULT, &result);
    if (SUCCEEDED(status)) {
        require(SUCCEEDED(result->methods->status(result, &status)), "hear from", "DXC");
        result->methods->messages(result, messages);
    }
    return status;
}

static char *contents(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "open", path);
    size_t size = ftell(file);
    char *text = calloc(size + 1, 1);
    rewind(file);
    require(text && fread(text, 1, size, file) == size, "read", path);
    fclose(file);
    return text;
}

// This process's time on a processor so far, in milliseconds.
static unsigned long long busy(void) {
    FILETIME start, end;
    ULARGE_INTEGER kernel, user;
    GetProcessTimes(GetCurrentProcess(), &start, &end, (FILETIME *)&kernel, (FILETIME *)&user);
    return (kernel.QuadPart + user.QuadPart) / 10000;
}

int main(int count, char **arguments) {
    require(count > 3, "go on without", "a compiler, a level and a file");
    int is_fxc = strcmp(arguments[1], "fxc") == 0, refused = 0;
    int optimises = strcmp(arguments[2], "release") == 0;
    for (int at = 3; at < count; at++) {
        char *text = contents(arguments[at]), entry[256];
        require(sscanf(text, "// %255s", entry) == 1, "find the entry point of", arguments[at]);
        ID3DBlob *messages = NULL;
        unsigned long long before = busy();
        HRESULT status = (is_fxc ? with_fxc : with_dxc)(text, entry, optimises, &messages);
        printf("%llu ms %s\n", busy() - before, arguments[at]);
        fflush(stdout);
        if (FAILED(status)) {
            fprintf(stderr, "REFUSED %s (%#lx)\n%.*s\n", arguments[at], status,
                    messages ? (int)ID3D10Blob_GetBufferSize(messages) : 0,
                    messages ? (char *)ID3D10Blob_GetBufferPointer(messages) : "");
            refused = 1;
        }
        free(text);
    }
    return refused;
}
