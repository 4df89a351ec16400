use cruller_ir::{Block, Cfg, Dominators, Function, Loops, Uniformity};

/// `v0` is a uniform condition and `v1` a varying one. Blocks must be named in the order of their first mention.
fn function(body: &str) -> Function {
    super::parse(&format!("fn f0 f {{\nb0(v1: i1):\nv0: i1 = icmp[eq] 0:i32, 1:i32\n{}\n}}", body.replace("; ", "\n")))
}

/// For each block parameter after the entry's, in order: `u` if uniform, `v` if varying.
fn params(body: &str) -> String {
    let func = function(body);
    let cfg = Cfg::new(&func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let uniformity = Uniformity::new(&func, &cfg, &loops, Uniformity::NO_SHARED_IDS);
    let params = func.blocks.values().skip(1).flat_map(|block| &block.params);
    params.map(|&param| if uniformity.is_uniform(param) { 'u' } else { 'v' }).collect()
}

#[test]
fn a_join_varies_only_after_a_divergent_branch() {
    assert_eq!(params("branch v0, b1, b2(1:i32); b1:; jump b2(2:i32); b2(v2: i32):; return"), "u");
    assert_eq!(params("branch v1, b1, b2(1:i32); b1:; jump b2(2:i32); b2(v2: i32):; return"), "v");
}

#[test]
fn a_uniform_loop_inside_a_divergent_branch_stays_uniform() {
    let body = "branch v1, b1(0:i32), b2; b1(v2: i32):; v3: i32 = add v2, 1:i32; branch v0, b1(v3), b2; b2:; return";
    assert_eq!(params(body), "u");
}

#[test]
fn what_leaves_a_divergent_loop_varies() {
    let body = "jump b1(0:i32, 0:i32); b1(v2, v3: i32):; v4: i32 = add v2, 1:i32; v5: i32 = add v3, 2:i32; \
                branch v1, b1(v4, v5), b2; b2:; v6: i32 = abs v3; jump b3(v6); b3(v7: i32):; return";
    let found = params(body);
    assert!(found.starts_with('u') && found.ends_with('v'), "{found}");
}

#[test]
fn a_divergent_continue_makes_a_later_uniform_exit_divergent() {
    let body = "jump b1; b1:; branch v1, b1, b2; b2:; branch v0, b3(1:i32), b4; b4:; branch v0, b3(2:i32), b1; \
                b3(v2: i32):; return";
    assert_eq!(params(body), "v");
}

#[test]
fn loops_nest_and_irreducible_cycles_are_noticed() {
    let nest = function("jump b1; b1:; jump b2; b2:; branch v0, b2, b3; b3:; branch v0, b1, b4; b4:; return");
    let cfg = Cfg::new(&nest);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    assert_eq!(nest.blocks.keys().map(|block| loops.depth(block)).collect::<Vec<_>>(), [0, 1, 2, 1, 0]);
    assert!(!loops.irreducible && dominators.dominates(Block::from_u32(2), Block::from_u32(4)));

    let cfg = Cfg::new(&function("branch v0, b1, b2; b1:; jump b2; b2:; branch v1, b1, b3; b3:; return"));
    let dominators = Dominators::new(&cfg);
    assert!(Loops::new(&cfg, &dominators).irreducible);
    assert_eq!(dominators.parent(Block::from_u32(2)), Function::ENTRY);
}
