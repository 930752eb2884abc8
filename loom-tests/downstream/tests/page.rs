//! What the page tells users to write is what this package runs.

#[test]
fn each_block_of_the_page_is_in_this_package() {
    let page = include_str!("../../../docs/model-checking.md");
    for (language, file) in [
        ("toml", include_str!("../Cargo.toml")),
        ("rust", include_str!("loom.rs")),
        ("sh", include_str!("../../../scripts/check-downstream")),
    ] {
        let blocks = page.split("```").filter_map(|block| block.strip_prefix(language));
        assert!(
            blocks.inspect(|block| assert!(file.contains(block.trim()), "{block}")).count() > 0
        );
    }
}
