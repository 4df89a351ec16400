//! The copies and fills that Beignet lists as built-in kernels.

use super::BuiltIn;

const MACROS: &str = include_str!("transfer.cl");

/// The largest global sizes, as Beignet reports them.
const ROW: [usize; 3] = [256 << 20, 1, 1];
const BOX: [usize; 3] = [8192, 8192, 2048];

const FILLS: [(&str, &str); 7] = [
    ("unalign", "uchar"),
    ("align2", "uchar2"),
    ("align4", "uint"),
    ("align8_2", "uint2"),
    ("align8_4", "uint4"),
    ("align8_8", "uint8"),
    ("align8_16", "uint16"),
];
/// A name's ending, the type of a pixel in the buffer, and its channels.
const PIXELS: [(&str, &str, &str); 3] = [("", "uchar", "x"), ("_align4", "uint", "x"), ("_align16", "uint4", "xyzw")];
const PLANES: [&str; 3] = ["2d", "2d_array", "3d"];
const ROWS: [&str; 2] = ["1d", "1d_array"];

pub fn kernels() -> Vec<BuiltIn> {
    let mut all = Vec::new();
    let mut add = |name: String, largest_global_size, definer: &str, arguments: &str| {
        let name = format!("__cl_{name}");
        all.push(BuiltIn {
            definition: format!("{definer}({name}, {arguments})\n"),
            name,
            largest_global_size,
            prelude: MACROS,
        });
    };
    add("copy_region_align4".into(), ROW, "COPY_REGION", "1");
    add("copy_region_align16".into(), ROW, "COPY_REGION", "4");
    add("copy_buffer_rect".into(), BOX, "COPY_RECT", "uchar");
    add("copy_buffer_rect_align4".into(), BOX, "COPY_RECT", "uint");
    let pairs = PLANES.into_iter().flat_map(|from| PLANES.map(|to| (from, to))).chain(ROWS.map(|kind| (kind, kind)));
    for (from, to) in pairs {
        add(format!("copy_image_{from}_to_{to}"), BOX, "COPY_IMAGE", &format!("{from}, {to}"));
    }
    for kind in ["2d", "3d"] {
        for (ending, pixel, channels) in PIXELS {
            let arguments = format!("{kind}, {pixel}");
            add(
                format!("copy_image_{kind}_to_buffer{ending}"),
                BOX,
                "IMAGE_TO_BUFFER",
                &format!("{arguments}, {channels}"),
            );
            add(format!("copy_buffer_to_image_{kind}{ending}"), BOX, "BUFFER_TO_IMAGE", &arguments);
        }
    }
    for (ending, element) in FILLS {
        add(format!("fill_region_{ending}"), ROW, "FILL_REGION", element);
    }
    add("fill_region_align128".into(), ROW, "FILL_PAIRS", "uint16");
    for kind in ROWS.into_iter().chain(PLANES) {
        add(format!("fill_image_{kind}"), BOX, "FILL_IMAGE", kind);
    }
    all
}
