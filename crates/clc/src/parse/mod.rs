pub(crate) fn is_known_attribute(_: &str) -> bool {
    false
}
pub(crate) fn is_known_intrinsic(_: &str) -> bool {
    false
}
