//! Writes answers into a config file and explains every key in it, keeping what is there.

use toml_edit::{DocumentMut, Item, Table, Value};

use super::keys::{ANY_HARNESS, KEYS, Key, Sample};
use crate::failure::{Failure, Result};
use crate::settings::HarnessName;

const PREFACE: &str = "\
# thirdshift's config. Flags win over it, and a key that is commented out has its default.
# Any table can be repeated for one repository, such as [repo.\"acme/widgets\".worktree].
";

/// A key's full path, and its new value or none.
pub type Answer = (String, Option<Value>);

/// `existing` is a valid config. The keys of `harness` are the ones explained for all Harnesses.
pub fn rewrite(existing: &str, answers: Vec<Answer>, harness: HarnessName) -> Result<String> {
    let mut text = if existing.trim().is_empty() { String::new() } else { existing.replace("\r\n", "\n") };
    for key in KEYS {
        text = text.replace(&commented_out(key), "");
    }
    let mut document: DocumentMut = text.parse().map_err(|error| Failure::failed(format!("{error}")))?;
    // Comments at the end belong to the last table, so they go before whatever is added after it.
    let mut trailing = document.trailing().as_str().filter(|text| text.contains('#')).map(String::from);
    let paths = KEYS.iter().map(|key| (key, key.path.replace(ANY_HARNESS, harness.as_str())));
    for (key, path) in paths {
        let outermost = path.split('.').next().unwrap_or_default();
        let moved = trailing.take_if(|_| !document.contains_key(outermost));
        if let Some(comments) = moved {
            document.set_trailing("");
            table_of(&mut document, &format!("{outermost}.")).0.decor_mut().set_prefix(comments + "\n");
        }
        let (table, name) = table_of(&mut document, &path);
        match answers.iter().find(|(answered, _)| *answered == path) {
            Some((_, Some(value))) => set(table, name, value.clone()),
            // Blanking a key, unlike removing it, keeps the comments above it.
            Some((_, None)) if table.contains_key(name) => set(table, name, "".into()),
            _ => {}
        }
        match table.key_mut(name) {
            Some(_) if text.contains(key.about) => {}
            Some(mut name) => {
                let above = name.leaf_decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default();
                let above = format!("\n# {}\n{}", key.about, above.trim_start_matches('\n'));
                name.leaf_decor_mut().set_prefix(above);
            }
            None => {
                let beside = table.decor().suffix().and_then(|raw| raw.as_str()).unwrap_or_default();
                let beside = beside.to_owned() + &commented_out(key);
                table.decor_mut().set_suffix(beside);
            }
        }
    }
    Ok(if text.is_empty() { format!("{PREFACE}\n{document}") } else { document.to_string() })
}

fn commented_out(key: &Key) -> String {
    let name = key.path.rsplit('.').next().unwrap_or_default();
    match key.sample {
        Sample::Default(value) => format!("\n\n# {}\n# {name} = {value}", key.about),
        Sample::Example(value) => format!("\n\n# {} Unset by default.\n# {name} = {value}", key.about),
    }
}

fn set(table: &mut Table, name: &str, mut value: Value) {
    if let Some(old) = table.get(name).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    table[name] = value.into();
}

/// The table that a key belongs in, made to have a `[header]` of its own, and the key's name there.
fn table_of<'d, 'p>(document: &'d mut DocumentMut, path: &'p str) -> (&'d mut Table, &'p str) {
    let (tables, name) = path.rsplit_once('.').unwrap_or_default();
    let mut table = document.as_table_mut();
    for part in tables.split('.') {
        // Comments above `merge = { … }` would otherwise end up inside the brackets of `[merge]`.
        let above = table.key_mut(part).and_then(|mut key| {
            let above = key.leaf_decor().prefix().cloned();
            key.leaf_decor_mut().clear();
            above.filter(|above| above.as_str().is_some_and(|above| above.contains('#')))
        });
        let item = table.entry(part).or_insert_with(toml_edit::table);
        *item = std::mem::take(item).into_table().unwrap_or_default().into();
        table = item.as_table_mut().expect("it was just made a table");
        table.set_dotted(false);
        table.set_implicit(false);
        if let Some(above) = above {
            table.decor_mut().set_prefix(above);
        }
    }
    (table, name)
}
