use lsp_types::{DocumentSymbol, SymbolKind};
use mixdata::{Path, Segment};

use crate::document::Document;
use crate::outline::{Outline, PlaceId};

/// Clients limit how deep JSON may nest.
const MAX_LEVELS: usize = 16;

/// The keys, but not the items of a plain list.
pub(crate) fn tree(document: &Document) -> Option<Vec<DocumentSymbol>> {
    let outline = document.outline()?;
    let mut children = vec![Vec::new(); outline.places.len()];
    for (id, place) in (0..).zip(&outline.places).skip(1) {
        children[place.parent.0 as usize].push(PlaceId(id));
    }
    Some(
        Tree {
            document,
            outline,
            children,
        }
        .below(PlaceId::ROOT, &Path::root()),
    )
}

struct Tree<'d> {
    document: &'d Document,
    outline: &'d Outline,
    children: Vec<Vec<PlaceId>>,
}

impl Tree<'_> {
    fn below(&self, parent: PlaceId, path: &Path) -> Vec<DocumentSymbol> {
        let children = self.children[parent.0 as usize].iter();
        children.filter_map(|&id| self.symbol(id, path)).collect()
    }

    #[expect(deprecated, reason = "the struct cannot be made without that member")]
    fn symbol(&self, id: PlaceId, outer: &Path) -> Option<DocumentSymbol> {
        let (place, buffer) = (self.outline.place(id), &self.document.buffer);
        let path = Path::from_iter(outer.segments().iter().chain([&place.step]).cloned());
        if path.segments().len() > MAX_LEVELS || self.document.guide.hides_key(&path) {
            return None;
        }
        let selection_range = buffer.range(place.head.as_ref()?);
        let children = self.below(id, &path);
        let name = match &place.step {
            Segment::Key(key) if key.trim().is_empty() || key.contains(mixdata::is_unprintable) => {
                format!("{key:?}")
            }
            Segment::Key(key) => key.clone(),
            Segment::Index(_) if children.is_empty() => return None,
            Segment::Index(index) => index.to_string(),
        };
        let end = children
            .iter()
            .map(|it| it.range.end)
            .fold(buffer.position(place.end), Ord::max);
        Some(DocumentSymbol {
            name,
            detail: None,
            kind: if children.is_empty() {
                SymbolKind::PROPERTY
            } else {
                SymbolKind::OBJECT
            },
            tags: None,
            deprecated: None,
            range: lsp_types::Range::new(selection_range.start, end),
            selection_range,
            children: Some(children).filter(|it| !it.is_empty()),
        })
    }
}
