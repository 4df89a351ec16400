//! A page of the manual, taken apart.

use std::ops::Range;

use cruller_testkit::paths::{in_checkout, text};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    /// From the checkout's root.
    pub path: String,
    pub text: String,
    /// What links call its headings.
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    /// The code inside its sentences and tables.
    pub spans: Vec<String>,
    pub blocks: Vec<Block>,
}

/// Code between fences.
pub struct Block {
    /// What follows the opening fence: a language, and perhaps more.
    pub info: String,
    /// Where the code is in the page's text.
    pub lines: Range<usize>,
}

impl Page {
    pub fn read(path: &str) -> Page {
        let mut page = Page { path: path.into(), text: text(in_checkout(path)), ..Page::default() };
        let mut heading = None;
        for (event, place) in Parser::new_ext(&page.text, Options::ENABLE_TABLES).into_offset_iter() {
            if let (Some(heading), Event::Text(words) | Event::Code(words)) = (&mut heading, &event) {
                String::push_str(heading, words);
            }
            match event {
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::End(TagEnd::Heading(_)) => page.anchors.extend(heading.take().as_deref().map(anchor)),
                Event::Start(Tag::Link { dest_url, .. }) => page.links.push(dest_url.into_string()),
                Event::Code(code) => page.spans.push(code.into_string()),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let fenced = &page.text[place.clone()];
                    let line_after =
                        |newline: Option<usize>| place.start + newline.expect("a block has two fences") + 1;
                    let lines = line_after(fenced.find('\n'))..line_after(fenced.rfind('\n'));
                    page.blocks.push(Block { info: info.into_string(), lines });
                }
                _ => {}
            }
        }
        page
    }

    pub fn code(&self, block: &Block) -> &str {
        &self.text[block.lines.clone()]
    }

    pub fn shell_blocks(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(|block| block.info == "sh").map(|block| self.code(block))
    }
}

/// By GitHub's rule.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}
