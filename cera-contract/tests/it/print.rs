//! Formats, against what C's `printf` gives, and the form in which a site is kept.

use cera_contract::Scalar::{self, F16, F32, F64, I32, I64, U32, U64};
use cera_contract::print::{Format, Printed, Site, Value};

fn render(format: &str, ty: Scalar, bits: &[u64]) -> String {
    format.parse::<Format>().unwrap().render(bits.iter().map(|&bits| Value { ty, bits }))
}

/// Each of `formats`, which `|` separates, gets the same value.
fn each(formats: &str, ty: Scalar, bits: u64) -> String {
    render(formats, ty, &[bits; 20])
}

#[test]
fn integers_are_written_as_in_c() {
    let minus_42 = u64::from((-42i32).cast_unsigned());
    assert_eq!(
        each("%d|%i|%u|%x|%6d|%-6d|%06d|%.4d|%hx|%hhu", I32, minus_42),
        "-42|-42|4294967254|ffffffd6|   -42|-42   |-00042|-0042|ffd6|214"
    );
    assert_eq!(
        each("%+d|% d|%#x|%#06X|%o|%#o|%08.3u|100%%", U32, 43),
        "+43| 43|0x2b|0X002B|53|053|     043|100%"
    );
    assert_eq!(each("%.0d|%#x|%#o", U32, 0), "|0|0");
    assert_eq!(each("%ld|%lld", I64, 1 << 63), "-9223372036854775808|-9223372036854775808");
    assert_eq!(each("%lx|%u|%ul", U64, 1 << 32), "100000000|4294967296|4294967296");
    assert_eq!(each("%ul", U32, 7), "7l");
    assert_eq!(render("(%2v3u)", U32, &[1, 2, 30]), "( 1,  2, 30)");
}

#[test]
fn floats_are_written_as_in_c() {
    let all =
        |value: f64| each("%f|%.0f|%e|%.2E|%g|%.3g|%#g|%a|%.1a|%+09.2f", F64, value.to_bits());
    assert_eq!(
        all(2.5),
        "2.500000|2|2.500000e+00|2.50E+00|2.5|2.5|2.50000|0x1.4p+1|0x1.4p+1|+00002.50"
    );
    assert_eq!(
        all(-999999.5),
        "-999999.500000|-1000000|-9.999995e+05|-1.00E+06|-1e+06|-1e+06|-1.00000e+06|-0x1.e847fp+19|-0x1.fp+19|-999999.50"
    );
    assert_eq!(all(0.0), "0.000000|0|0.000000e+00|0.00E+00|0|0|0.00000|0x0p+0|0x0.0p+0|+00000.00");
    assert_eq!(all(f64::NEG_INFINITY), "-inf|-inf|-inf|-INF|-inf|-inf|-inf|-inf|-inf|     -inf");
    let small = [0.0001f32, 0.00001, 100000.0, -f32::NAN].map(|it| it.to_bits().into());
    assert_eq!(render("%v4g", F32, &small), "0.0001, 1e-05, 100000, nan");
    assert_eq!(render("%v4g", F16, &[0x3e00, 0xfbff, 1, 0x7c00]), "1.5, -65504, 5.96046e-08, inf");
}

#[test]
fn what_is_no_conversion_is_refused() {
    let error = |format: &str| format.parse::<Format>().unwrap_err().to_string();
    for (format, fault) in
        [("a %s", "%s"), ("50%", "%"), ("%v5f", "%v"), ("%*d", "%*"), ("%é", "%é")]
    {
        assert_eq!(error(format), format!("`{fault}` is not a conversion that a shader can print"));
    }
    assert!(error("%99999999999999999999999d").contains("more than 255"));
}

#[test]
fn a_site_survives_as_a_string_and_its_lines_are_sorted_and_counted() {
    let mut site = Site {
        file: "a|b~.wgsl".into(),
        line: 7,
        source: r#"f("é\n%u")"#.into(),
        format: Some("\"%u\"\n%v2f\n".parse().unwrap()),
        arguments: vec![U32, F16, F16],
    };
    let text = site.encode();
    assert!(!text.contains(['"', '\\', '\n']) && text.matches('%').count() == 3, "{text}");
    assert_eq!(Site::decode(&text).as_ref(), Some(&site));

    let lines = [([0, 1, 0], 1), ([2, 0, 0], 9), ([2, 0, 0], 3)];
    let lines = lines.map(|(id, value)| site.print(id, [value, 0, 0x3c00]).unwrap());
    assert_eq!(
        Printed::new("k", lines.to_vec(), 5, 1).to_string(),
        "k: invocation 2: \"9\"\nk: invocation 2: 0.000000, 1.000000\nk: 4 more lines were dropped\n"
    );
    site.format = None;
    assert_eq!(Site::decode(&site.encode()), Some(site));
}
