//! `cruller profile`.

use serde_json::Value;

use crate::sandbox::{Sandbox, finish};

const FILE: &str = "<b>'k'.cl";
const SOURCE: &str = "kernel void sparse(global float *out, int rounds) {
    local float tile[64]; // </td><script>alert(\"&amp;\")</script> \x1b[2J
    int i = get_local_id(0);
    float x = tile[i] = out[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i % 4 == 0)
        for (int k = 0; k < rounds; k++)
            x = native_sin(x) * native_log(x) + tile[k & 63]; // a < b \x1b[2J
    out[get_global_id(0)] = x;
}";

/// Launches the kernel twice. Gives the table.
fn profile(here: &Sandbox, options: &[&str]) -> String {
    here.write(FILE, SOURCE);
    let twice = "for _ in 1 2; do bin/cruller run \"$0\" zeros=256 100 --local 64 --simd 16; done";
    let mut command = here.installed_cruller();
    finish(command.arg("profile").args(options).args(["--", "sh", "-c", twice, FILE])).succeeds()
}

#[test]
fn the_cycles_are_those_of_the_statistics_and_fall_on_the_loop() {
    let here = Sandbox::with_driver();
    let json: Value = serde_json::from_str(&profile(&here, &["--json", "-"])).unwrap();
    let [kernel] = &json["kernels"].as_array().unwrap()[..] else { panic!("{json}") };
    let mut plain = here.installed_cruller();
    plain.args(["run", FILE, "zeros=256", "100", "--local", "64", "--simd", "16"]);
    finish(plain.env("CRULLER_STATS", "stats")).succeeds();
    let stats: Value = serde_json::from_slice(&here.read("stats")).unwrap();
    let number = |value: &Value| value.as_f64().unwrap();
    for field in ["cycles", "instructions", "threads"] {
        assert_eq!(number(&kernel[field]), 2.0 * number(&stats[field]), "{field}");
    }
    for parts in ["lines", "assembly"] {
        let sum: f64 = kernel[parts].as_array().unwrap().iter().map(|part| number(&part["cycles"])).sum();
        assert!((sum - number(&kernel["cycles"])).abs() < 0.01, "{parts}");
    }
    assert_eq!([&kernel["launches"], &kernel["simd_width"], &kernel["spill_bytes"]], [2, 16, 0]);
    assert_eq!(kernel["traffic"]["global"], serde_json::json!({ "read": 2048, "written": 2048 }));
    assert_eq!(kernel["traffic"]["local"]["written"], 2048);

    let lines = kernel["lines"].as_array().unwrap();
    let hottest = lines.iter().max_by(|a, b| number(&a["cycles"]).total_cmp(&number(&b["cycles"]))).unwrap();
    assert_eq!([&hottest["file"], &hottest["text"]], [FILE, SOURCE.lines().nth(7).unwrap()]);
    assert!(hottest["line"] == 8 && hottest["occupancy"] == 0.25, "{hottest}");
}

#[test]
fn the_users_text_stays_text() {
    let here = Sandbox::with_driver();
    let table = profile(&here, &["--html", "page.html"]);
    assert!(table.contains("kernel sparse:") && table.contains("<b>'k'.cl:8") && !table.contains('\x1b'), "{table}");
    let page = String::from_utf8(here.read("page.html")).unwrap();
    assert!(page.contains("&lt;/td&gt;&lt;script&gt;alert(&quot;&amp;amp;&quot;)&lt;/script&gt;"), "{page}");
    assert!(page.contains("&lt;b&gt;&#39;k&#39;.cl") && !page.contains("'k'") && !page.contains('\x1b'));
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!["src=", "url(", "<link", "http"].iter().any(|outside| page.contains(outside)));
}

#[test]
fn spills_are_counted() {
    let here = Sandbox::with_driver();
    let source = "kernel void crowded(global float *data) {
        float held[150];
        #pragma unroll
        for (int k = 0; k < 150; k++) held[k] = data[16 * k + get_global_id(0)];
        barrier(CLK_GLOBAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < 150; k++) data[16 * k + get_global_id(0)] = held[149 - k];
    }";
    here.write("k.cl", source);
    let words = "profile --json - bin/cruller run k.cl zeros=2400 --global 16 --local 16 --simd 16";
    let json: Value =
        serde_json::from_str(&finish(here.installed_cruller().args(words.split(' '))).succeeds()).unwrap();
    let kernel = &json["kernels"][0];
    let (room, traffic) = (kernel["spill_bytes"].as_u64().unwrap(), &kernel["traffic"]["spill"]);
    assert!(room > 0 && traffic["written"].as_u64() >= Some(room / 2) && traffic["read"].as_u64() >= Some(room / 2));
}

#[test]
fn variants_are_timed_by_their_own_lines_and_the_applications_work_items() {
    let here = Sandbox::with_driver();
    let hot = "for (int i = 0; i < n; i++) x[get_group_id(0)] *= 2;";
    for (element, items, threads) in [("float16", 2, 2), ("float", 16384, 1024)] {
        here.write("k.cl", format!("kernel void k(global {element} *x, int n) {{\n{hot}\n}}"));
        let run = format!("bin/cruller run k.cl zeros=262144 1 --global {items} --local 1 --simd 16");
        let mut command = here.installed_cruller();
        let text = finish(command.args(["profile", "--json", "-", "--", "sh", "-c", &run])).succeeds();
        let kernel = &serde_json::from_str::<Value>(&text).unwrap()["kernels"][0];
        assert_eq!([&kernel["work_items"], &kernel["threads"]], [items, threads]);
        assert!(kernel["lines"].as_array().unwrap().iter().any(|line| line["text"] == hot), "{kernel}");
    }
}

#[test]
fn a_large_launch_is_estimated_from_a_sample_and_still_runs_whole() {
    let here = Sandbox::with_driver();
    let source = "kernel void k(global uint *out, uint by) {
        uint x = get_global_id(0), rounds = 200 + get_group_id(0) / 8;
        for (uint k = 0; k < rounds; k++) x = x * by + (x >> 7);
        out[get_global_id(0)] += x;
    }";
    here.write("k.cl", source);
    let run = |saved: &str| ["run", "k.cl", saved, "3", "--local", "256"].map(str::to_owned);
    let mut command = here.installed_cruller();
    command.args(["profile", "--json", "out.json", "bin/cruller"]).args(run("out=sampled.npy:131072"));
    assert!(finish(&mut command).succeeds().contains("estimated from a sample of"));
    finish(here.installed_cruller().args(run("out=plain.npy:131072"))).succeeds();
    assert!(here.read("sampled.npy") == here.read("plain.npy"));
    let json: Value = serde_json::from_slice(&here.read("out.json")).unwrap();
    let kernel = &json["kernels"][0];
    assert!(kernel["followed_groups"].as_u64() < Some(400) && kernel["groups"] == 512, "{}", kernel["groups"]);
    // Each group writes 1,024 bytes, and the weights add up to the groups.
    assert_eq!(kernel["traffic"]["global"]["written"], 1024 * 512);
}
