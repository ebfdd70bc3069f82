//! Finds what a reference refers to, and which draft a schema is written in.
//!
//! A *resource* is a document, or a schema with an id. References are resolved against the innermost resource around
//! them, and anchors belong to it.

use fxhash::FxHashMap;
use gbnf_frontend::limits;
use hashbrown::HashMap;

use super::keywords::{Draft, text_of};
use super::uri;
use crate::error::Result;
use crate::json::{Json, Value};
use crate::{Name, OrderedSet, SchemaErrorKind};

/// The steps that it costs to ask the caller for a document, and to keep an id or an anchor.
const DOCUMENT_STEPS: usize = 10_000;
const NAME_STEPS: usize = 64;
/// Stands for `$recursiveAnchor` among the dynamic anchors, none of which has an empty name.
const RECURSIVE_ANCHOR: &str = "";

gbnf_frontend::id_type! {
    /// What each dynamic anchor means, given the resources that were entered on the way to a schema.
    pub Scope
}

impl Scope {
    pub const OUTERMOST: Self = Self(0);
}

/// Names, each with the schema that it stands for.
type Anchors = Vec<(Name, Json)>;

pub struct Resolver<'d> {
    fetch: &'d mut dyn FnMut(&str) -> Option<String>,
    documents: usize,
    /// The bytes of all documents so far.
    source_bytes: usize,
    /// The draft of each schema that states one.
    drafts: FxHashMap<Json, Draft>,
    /// The draft of every schema, as long as they cannot differ.
    only_draft: Option<Draft>,
    uris: FxHashMap<Json, Name>,
    resources: HashMap<Name, Json>,
    anchors: HashMap<(Json, Name), Json>,
    dynamic_anchors: FxHashMap<Json, Anchors>,
    scopes: OrderedSet<Anchors>,
    /// The children of each value that a pointer has gone through.
    children: FxHashMap<Json, HashMap<Box<str>, Json>>,
}

impl<'d> Resolver<'d> {
    pub fn new(root: &Json, fetch: &'d mut dyn FnMut(&str) -> Option<String>) -> Result<Self> {
        let mut resolver = Self {
            fetch,
            documents: 0,
            source_bytes: root.source().len(),
            drafts: FxHashMap::default(),
            only_draft: Some(stated_draft(root).unwrap_or(Draft::Unstated)),
            uris: FxHashMap::default(),
            resources: HashMap::new(),
            anchors: HashMap::new(),
            dynamic_anchors: FxHashMap::default(),
            scopes: OrderedSet::from_iter([Anchors::new()]),
            children: FxHashMap::default(),
        };
        let has_references =
            root.find_members(|key| matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef")).next().is_some();
        resolver.note_drafts(root, Draft::Unstated)?;
        if has_references {
            resolver.note_resources(root)?;
        }
        Ok(resolver)
    }

    fn note_drafts(&mut self, root: &Json, default: Draft) -> Result<()> {
        self.documents += 1;
        self.note_draft(root.clone(), stated_draft(root).unwrap_or(default));
        for member in root.find_members(|key| key == "$schema") {
            limits::spend(NAME_STEPS)?;
            if let (Some(schema), Some(draft)) =
                (member.parent().filter(is_schema), member.as_str().and_then(Draft::named))
            {
                self.note_draft(schema, draft);
            }
        }
        Ok(())
    }

    fn note_draft(&mut self, schema: Json, draft: Draft) {
        self.only_draft = self.only_draft.filter(|&only| only == draft);
        self.drafts.insert(schema, draft);
    }

    fn note_resources(&mut self, root: &Json) -> Result<()> {
        self.add_resource(root, root.document_uri().into());
        let is_id = |key: &str| matches!(key, "$id" | "id");
        for member in root.find_members(is_id) {
            limits::spend(NAME_STEPS)?;
            let (Some(id), Some(schema)) = (member.as_str(), member.parent().filter(is_schema)) else { continue };
            let draft = self.draft_of(&schema);
            let is_spelled_right = match draft {
                Draft::V3 | Draft::V4 => member.key() == "id" || schema.get("id").is_none(),
                Draft::Unstated => member.key() == "$id" || schema.get("$id").is_none(),
                _ => member.key() == "$id",
            };
            let is_overridden = draft.ignores_siblings_of_ref() && schema != *root && schema.get("$ref").is_some();
            if is_spelled_right && !is_overridden {
                let (address, anchor) = uri::split_fragment(id);
                let outer = self.resource_of(&schema);
                let address = self.absolute(&outer, address)?;
                if address != *self.uris[&outer] {
                    self.add_resource(&schema, address.into());
                }
                self.anchors.entry((self.resource_of(&schema), anchor.into())).or_insert(schema);
            }
        }
        for member in root.find_members(|key| matches!(key, "$anchor" | "$dynamicAnchor" | "$recursiveAnchor")) {
            limits::spend(NAME_STEPS)?;
            let Some(schema) = member.parent().filter(is_schema) else { continue };
            let resource = self.resource_of(&schema);
            let name = Name::from(match (member.key(), member.value()) {
                ("$recursiveAnchor", Value::Bool(true)) if schema == resource => RECURSIVE_ANCHOR,
                ("$anchor" | "$dynamicAnchor", Value::String(name)) => name,
                _ => continue,
            });
            if member.key() != "$anchor" {
                self.dynamic_anchors.entry(resource.clone()).or_default().push((name.clone(), schema.clone()));
            }
            self.anchors.insert((resource, name), schema);
        }
        Ok(())
    }

    /// The URI that `address` stands for inside `resource`.
    fn absolute(&self, resource: &Json, address: &str) -> Result<String> {
        let base = &self.uris[resource];
        limits::spend(base.len() + address.len())?;
        Ok(uri::join(base, address))
    }

    fn add_resource(&mut self, schema: &Json, uri: Name) {
        self.resources.entry(uri.clone()).or_insert_with(|| schema.clone());
        self.uris.insert(schema.clone(), uri);
    }

    fn resource_of(&self, json: &Json) -> Json {
        json.ancestors().find(|outer| self.uris.contains_key(outer)).expect("a document is a resource")
    }

    pub fn draft_of(&self, schema: &Json) -> Draft {
        let stated = || schema.ancestors().find_map(|outer| self.drafts.get(&outer).copied());
        self.only_draft.or_else(stated).expect("a document has a draft")
    }

    /// The scope inside `schema`, when it is reached in `scope`. An outer resource keeps the anchors that it has bound.
    pub fn enter(&mut self, schema: &Json, scope: Scope) -> Scope {
        if self.dynamic_anchors.is_empty() {
            return scope;
        }
        let Some(offered) = self.dynamic_anchors.get(&self.resource_of(schema)) else { return scope };
        // The sort is stable, so the first of each name is the outermost.
        let mut bound = [&self.scopes[scope.index()][..], offered].concat();
        _ = limits::spend(bound.iter().map(|(name, _)| 16 + name.len()).sum());
        bound.sort_by(|a, b| a.0.cmp(&b.0));
        bound.dedup_by(|later, first| later.0 == first.0);
        Scope::new(self.scopes.insert_full(bound).0)
    }

    /// The schema that `$ref`, `$dynamicRef` or `$recursiveRef` refers to.
    pub fn resolve(&mut self, keyword: &Json, scope: Scope) -> Result<Json> {
        let reference = text_of(keyword)?;
        let (address, fragment) = uri::split_fragment(reference);
        let fragment = uri::percent_decode(fragment);
        let mut resource = self.resource_of(keyword);
        if !address.is_empty() {
            resource = self.resource_at(&self.absolute(&resource, address)?, self.draft_of(keyword))?;
        }
        // Generators put an id on every subschema, and still mean the whole document by `#`.
        let document = keyword.ancestors().last().filter(|_| address.is_empty());
        let target = [resource].into_iter().chain(document).find_map(|resource| self.follow(resource, &fragment));
        let target = target.ok_or_else(|| SchemaErrorKind::Unresolved(reference.into()))?;

        if keyword.key() == "$ref" {
            return Ok(target);
        }
        let offered = self.dynamic_anchors.get(&self.resource_of(&target));
        let is_dynamic = offered.is_some_and(|offered| find(offered, &fragment) == Some(&target));
        Ok(find(&self.scopes[scope.index()], &fragment).filter(|_| is_dynamic).cloned().unwrap_or(target))
    }

    /// The resource with this URI. A document that states no draft is read in `draft`.
    fn resource_at(&mut self, uri: &str, draft: Draft) -> Result<Json> {
        if let Some(known) = self.resources.get(uri) {
            return Ok(known.clone());
        }
        limits::spend(DOCUMENT_STEPS)?;
        let text = (self.fetch)(uri).ok_or_else(|| SchemaErrorKind::MissingDocument(uri.into()))?;
        self.source_bytes += text.len();
        limits::check_source(self.source_bytes)?;
        let root = Json::parse_document(&text, uri, self.documents as u32)?;
        self.note_drafts(&root, draft)?;
        self.note_resources(&root)?;
        Ok(root)
    }

    /// What an anchor or a JSON Pointer names in `resource`.
    fn follow(&mut self, resource: Json, fragment: &str) -> Option<Json> {
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&(resource, Name::from(fragment))).cloned();
        }
        fragment.split('/').skip(1).try_fold(resource, |parent, step| {
            let children = self.children.entry(parent).or_insert_with_key(|parent| {
                let name = |at: usize, child: &Json| {
                    if child.is_member() { child.key().into() } else { at.to_string().into() }
                };
                parent
                    .children()
                    .inspect(|_| _ = limits::spend(16))
                    .enumerate()
                    .map(|(at, child)| (name(at, &child), child))
                    .collect()
            });
            if step.contains('~') {
                children.get(&*step.replace("~1", "/").replace("~0", "~"))
            } else {
                children.get(step)
            }
            .cloned()
        })
    }
}

fn find<'a>(anchors: &'a Anchors, name: &str) -> Option<&'a Json> {
    _ = limits::spend(anchors.len() * (1 + name.len() / 64));
    anchors.iter().find(|(known, _)| **known == *name).map(|(_, schema)| schema)
}

fn stated_draft(schema: &Json) -> Option<Draft> {
    Draft::named(schema.get("$schema")?.as_str()?)
}

/// Whether `json` is where a schema can be: not in an example or a constant, and not a map from names to schemas.
fn is_schema(json: &Json) -> bool {
    let path: Vec<_> = json.ancestors().collect();
    let mut is_map = false;
    for step in path.iter().rev().skip(1) {
        is_map = match step.key() {
            _ if is_map => false,
            "const" | "enum" | "default" | "examples" => return false,
            "properties" | "patternProperties" | "$defs" | "definitions" | "dependencies" | "dependentSchemas" => true,
            _ => false,
        };
    }
    !is_map
}
