//! The proofs of `docs/recipes.md`. An item under `#[rustfmt::skip]` is the page's own text, and
//! calls the mocks beside it where the page has one-line stand-ins.

mod controller;
mod jobs;
mod large_key;
mod limits;
mod loader;
mod quotas;
mod resuming;
mod retries;
mod service;
mod shapes;
mod tenants;
mod watching;

use std::fs;

#[test]
fn the_code_under_test_is_that_on_the_page() {
    let page = fs::read_to_string("docs/recipes.md").unwrap();
    let mut items = 0;
    for file in fs::read_dir("tests/manual/recipes").unwrap() {
        let code = fs::read_to_string(file.unwrap().path()).unwrap();
        for rest in code.split("\n#[rustfmt::skip]\n").skip(1) {
            let (item, _) = rest.split_once("\n}\n").unwrap();
            assert!(page.contains(&format!("{item}\n}}\n")), "the page does not have:\n{item}");
            items += 1;
        }
    }
    assert!(items > 0);
}
