use cruller_random::{Coverage, check};

fn agree(seeds: std::ops::Range<u64>, coverage: Coverage) {
    let found: Vec<String> = check(seeds, &coverage).unwrap().iter().map(ToString::to_string).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn on_every_model() {
    agree(0..180, Coverage::EveryModel);
}

#[test]
fn in_every_setup() {
    agree(180..220, Coverage::Everything);
}
