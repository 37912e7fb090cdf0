//! Checks that the book's table of annotations matches the code. `REWRIGHT_BLESS=1` rewrites it.

#[test]
fn the_table_of_annotations_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../book/generated/verify-annotations.md");
    if std::env::var_os("REWRIGHT_BLESS").is_some() {
        std::fs::write(path, rewright_verify::format_annotation_table()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), rewright_verify::format_annotation_table());
}
