use cera_contract::{Contract, Expr, Folded, Plan, Resource, Scope, Shape};
use serde_json::json;

/// Pools `h` rows by `k`. `h_out` is computed, and `w` is known to the host alone.
fn pool() -> Contract {
    let buffer = |index: u32, name: &str, access: &str, shape| {
        let layout = json!({
            "space": "storage", "element": "f32", "stride": 4, "code_stride": 4, "min_size": 4, "shape": shape,
        });
        json!({ "group": 0, "index": index, "name": name, "access": access, "buffer": layout })
    };
    let field = |name: &str, offset: u32| json!({ "name": name, "type": "u32", "offset": offset });
    serde_json::from_value(json!({
        "name": "pool",
        "entry": "main",
        "workgroup_size": ["64", "1", "1"],
        "bindings": [
            buffer(0, "image", "read", json!({ "axes": ["h", "w"] })),
            buffer(1, "pooled", "write", json!({ "axes": ["h_out*w - 1"], "at_least": true })),
        ],
        "params": {
            "location": { "uniform": { "group": 0, "index": 2 } },
            "size": 16,
            "fields": [field("h", 0), field("k", 4), field("h_out", 8)],
        },
        "host": ["w"],
        "definitions": [{ "name": "h_out", "value": "h / k" }],
        "requires": ["h % k == 0", "k > 0"],
        "dispatch": ["ceil(h_out*w / 64)", "1", "1"],
    }))
    .unwrap()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn plan([h, k, w]: [u32; 3], lens: [u64; 2]) -> Result<Plan, String> {
    Scope::new(&pool(), &words(&[h, k, 0, 0, w]), &lens).plan().map_err(|error| error.to_string())
}

#[test]
fn a_launch_gets_its_computed_params_and_its_dispatch() {
    let expected =
        Plan { params: words(&[30, 3, 10, 0]), dispatch: [2, 1, 1], workgroup_size: [64, 1, 1] };
    assert_eq!(plan([30, 3, 7], [210, 69]), Ok(expected.clone()));
    assert_eq!(plan([30, 3, 7], [210, 500]), Ok(expected));
}

#[test]
fn each_refusal_shows_its_numbers() {
    for (params, lens, message) in [
        ([30, 3, 7], [200, 69], "pool: image has 200 elements, needs h*w = 30*7 = 210"),
        ([30, 3, 7], [211, 69], "pool: image has 211 elements, needs h*w = 30*7 = 210"),
        (
            [30, 3, 7],
            [210, 1],
            "pool: pooled has 1 element, needs at least h_out*w - 1 = 10*7 - 1 = 69",
        ),
        ([31, 3, 7], [217, 69], "pool: requires h % k == 0, but h = 31, k = 3"),
        ([30, 0, 7], [210, 69], "pool: requires k > 0, but k = 0"),
        (
            [0, 3, 7],
            [0, 0],
            "pool: the length of pooled is h_out*w - 1 = 0*7 - 1 = -1, which is negative",
        ),
        (
            [65_536, 1, 65_536],
            [0, 0],
            "pool: the length of image is h*w = 65536*65536 = 4294967296, which overflows u32 (at most 4294967295)",
        ),
    ] {
        assert_eq!(plan(params, lens), Err(message.to_owned()));
    }
}

#[test]
fn threads_must_fit_a_u32() {
    let most = u64::from(u32::MAX);
    assert!(
        plan([1, 1, u32::MAX], [most, most])
            .unwrap_err()
            .contains("the thread count overflows u32")
    );
}

#[test]
fn a_division_by_zero_names_the_divisor() {
    let contract = Contract { requires: Vec::new(), ..pool() };
    let error = Scope::new(&contract, &words(&[4, 0, 0, 0, 1]), &[4, 4]).plan().unwrap_err();
    assert_eq!(error.to_string(), "pool: cannot compute h_out (h / k): division by zero: k is 0");
}

#[test]
fn a_partial_scope_knows_what_it_can() {
    let (contract, arguments) = (pool(), words(&[30, 0, 0, 0, 7]));
    let scope = Scope::partial(&contract, &arguments, &[], &["k"]);
    assert_eq!(scope.needed_len("image"), Ok(Some(210)));
    assert!(scope.dispatch().unwrap_err().to_string().contains("`k` has no value"));
}

#[test]
fn a_contract_survives_json() {
    let text = serde_json::to_string(&pool()).unwrap();
    assert_eq!(serde_json::from_str::<Contract>(&text).unwrap(), pool());
}

#[test]
fn a_folded_grid_covers_the_dispatch_with_little_to_spare() {
    for groups in [[65_536, 1, 1], [70_001, 3, 2], [1, 1_000_003, 1], [4_000_000_000, 1, 1]] {
        let grid = Folded::grid(groups, 65_535).unwrap();
        let count = |grid: [u32; 3]| grid.iter().map(|&n| u64::from(n)).product::<u64>();
        assert!(grid.iter().all(|&axis| axis <= 65_535), "{grid:?}");
        assert!(
            (count(groups)..count(groups) + count(groups) / 1000).contains(&count(grid)),
            "{grid:?}"
        );
    }
    assert_eq!(Folded::grid([1 << 16, 1 << 16, 1], 65_535), None);
}

#[test]
fn floats_are_compared_in_their_own_type() {
    let mut contract = pool();
    contract.params.as_mut().unwrap().fields[2] =
        serde_json::from_value(json!({ "name": "p", "type": "f32", "offset": 8 })).unwrap();
    contract.requires = vec!["-1e-3 < p <= 0.1 || p == 2 && k > 0".parse().unwrap()];
    let contract: Contract = serde_json::from_value(json!(contract)).unwrap();
    let unmet = |arguments: &[u8]| Scope::new(&contract, arguments, &[]).unmet_requirement();
    let with = |p: f32| words(&[4, 0, p.to_bits(), 0, 1]);
    assert_eq!([0.1, 0.0, -0.0009].map(|p| unmet(&with(p))), [None, None, None]);
    for p in [0.1f32.next_up(), -1e-3, 2.0, f32::NAN] {
        let condition = "-0.001 < p && p <= 0.1 || p == 2 && k > 0";
        let message = format!("pool: requires {condition}, but p = {p:?}, k = 0");
        assert_eq!(unmet(&with(p)).unwrap().to_string(), message);
    }
    let mut arguments = with(7.0);
    contract.suit_floats(&mut arguments);
    assert_eq!(unmet(&arguments), None);
}

#[test]
fn a_view_needs_what_it_reaches_and_states_no_gap() {
    let mut contract = Contract { requires: Vec::new(), definitions: Vec::new(), ..pool() };
    let [h, k, start, w] = ["h", "k - 1", "h_out", "w"].map(|text| text.parse::<Expr>().unwrap());
    let view = Shape::view([(2.into(), None), (h, Some(k)), (w, None)], start);
    let Resource::Buffer(layout) = &mut contract.bindings[1].resource else { unreachable!() };
    layout.shape = Some(view.clone());
    let found = |[h, stride, start, w]: [u32; 4]| {
        let arguments = words(&[h, stride.wrapping_add(1), start, 0, w]);
        let (lens, text) =
            ([u64::from(h * w), 100], |error: cera_contract::Error| error.to_string());
        let scope = Scope::new(&contract, &arguments, &lens);
        scope.plan().map_err(text)?;
        let len = scope.needed_len("pooled").map_err(text)?.unwrap();
        assert_eq!(view.count().eval(&scope), Ok(len.into()));
        Ok::<_, String>((
            len,
            scope.places(&contract.bindings[1]).unwrap().unwrap().iter().collect(),
        ))
    };
    assert_eq!(found([2, 3, 1, 2]), Ok((12, vec![1, 2, 4, 5, 7, 8, 10, 11])));
    assert_eq!(found([0, 3, 500, 2]), Ok((0, vec![])));
    assert_eq!(found([2, 0, 500, 0]), Ok((0, vec![])));
    assert!(found([2, 1, 0, 2]).unwrap_err().contains("[2][2: 1][2], whose axes overlap"));
    assert!(
        found([2, u32::MAX, 9, 2]).unwrap_err().contains("a stride of pooled is k - 1 = 0 - 1")
    );
    assert!(found([2, 1 << 31, 0, 2]).unwrap_err().contains("overflows u32"));
}
