//! A small GraphQL executor. It knows the language; the sibling modules know GitHub's fields.

use graphql_parser::query as ast;
use serde_json::{Map, Value, json};

use super::super::hub::{Hub, Refusal};
use super::{Error, Result, checks, items, mutations, repository};

type Selections = ast::SelectionSet<'static, String>;
type Field = ast::Field<'static, String>;

/// An object whose fields are worked out only when a query asks for them.
#[derive(Clone)]
pub enum Node {
    Query,
    Mutation,
    /// By `owner/name`.
    Repository(String),
    /// By its full name, and the prefix that its `name` leaves out.
    Ref(String, String),
    Commit(String),
    /// A tree or a blob, as `<revision>:<path>`.
    Path(String),
    /// An issue or a pull request.
    Item(u64),
    /// By the pull request's number and the thread's place in it.
    Thread(u64, usize),
    /// By the pull request's number and the review's place in it.
    Review(u64, usize),
    Suite(u64),
    Rollup(String),
    Check(u64),
}

/// The value of a field.
#[derive(Clone)]
pub enum Answer {
    Json(Value),
    List(Vec<Answer>),
    Record(Vec<(&'static str, Answer)>),
    Node(Node),
}

/// A value that is known already.
pub fn plain(value: impl serde::Serialize) -> Answer {
    Answer::Json(json!(value))
}

pub fn maybe(answer: Option<impl Into<Answer>>) -> Answer {
    answer.map_or(Answer::Json(Value::Null), Into::into)
}

impl From<Node> for Answer {
    fn from(node: Node) -> Self {
        Self::Node(node)
    }
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

pub fn no_field<T>(owner: &str, field: &str) -> Result<T> {
    Err(Error::Unknown(format!("the field {owner}.{field}")))
}

/// The page of `rows` that the arguments ask for. A cursor is the number of rows up to a row.
pub fn connection(rows: impl IntoIterator<Item = impl Into<Answer>>, args: &Value) -> Result<Answer> {
    let rows: Vec<Answer> = rows.into_iter().map(Into::into).collect();
    let size = |key: &str| args[key].as_u64().map(|size| size as usize);
    let cursor = |key: &str| args[key].as_str().and_then(|text| text.parse::<usize>().ok());
    let mut start = cursor("after").unwrap_or(0).min(rows.len());
    let mut end = cursor("before").map_or(rows.len(), |before| before - 1).clamp(start, rows.len());
    let mut fields = vec![("totalCount", plain(rows.len()))];
    match (size("first"), size("last")) {
        (Some(first @ ..=100), None) => end = end.min(start + first),
        (None, Some(last @ ..=100)) => start = start.max(end.saturating_sub(last)),
        (None, None) => return Ok(Answer::Record(fields)),
        _ => return Err(Error::Unknown(format!("a page of {args}"))),
    }
    let cursor_at = |place: usize| (start < end).then(|| place.to_string());
    let info = json!({
        "hasNextPage": end < rows.len(),
        "hasPreviousPage": start > 0,
        "startCursor": cursor_at(start + 1),
        "endCursor": cursor_at(end),
    });
    fields.extend([("pageInfo", info.into()), ("nodes", Answer::List(rows[start..end].to_vec()))]);
    Ok(Answer::Record(fields))
}

/// A query or mutation with its variables.
pub struct Operation {
    is_mutation: bool,
    name: String,
    selections: Selections,
    fragments: Vec<ast::FragmentDefinition<'static, String>>,
    variables: Value,
}

impl Operation {
    pub fn parse(body: &Value) -> std::result::Result<Self, String> {
        let text = body["query"].as_str().ok_or("a request without a query")?;
        let document = ast::parse_query::<String>(text).map_err(|error| error.to_string())?;
        let (mut fragments, mut operations) = (Vec::new(), Vec::new());
        for definition in document.into_static().definitions {
            use ast::OperationDefinition::{Mutation, Query, SelectionSet, Subscription};
            operations.push(match definition {
                ast::Definition::Fragment(fragment) => {
                    fragments.push(fragment);
                    continue;
                }
                ast::Definition::Operation(operation) => match operation {
                    Query(it) => (false, it.name, it.variable_definitions, it.selection_set),
                    Mutation(it) => (true, it.name, it.variable_definitions, it.selection_set),
                    SelectionSet(selections) => (false, None, Vec::new(), selections),
                    Subscription(_) => return Err("subscriptions".into()),
                },
            });
        }
        let wanted = body["operationName"].as_str();
        operations.retain(|(_, name, ..)| wanted.is_none() || name.as_deref() == wanted);
        let [(is_mutation, name, declared, selections)] =
            operations.try_into().map_err(|_| "which operation to run")?;

        let name = name.unwrap_or_default();
        let mut operation = Self { is_mutation, name, selections, fragments, variables: json!({}) };
        for variable in declared {
            let default = variable.default_value.as_ref().map(|value| operation.value(value));
            let value = body["variables"].get(&variable.name).cloned().or(default).unwrap_or_default();
            if value.is_null() && matches!(variable.var_type, ast::Type::NonNullType(_)) {
                return Err(format!("the value of ${} in {}", variable.name, operation.name));
            }
            operation.variables[variable.name] = value;
        }
        Ok(operation)
    }

    /// A query goes by its own name, and a mutation by GitHub's names for what it does.
    pub fn summary(&self) -> String {
        if !self.is_mutation {
            return format!("query {}", self.name);
        }
        let fields = self.fields(&self.selections, None);
        let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        format!("mutation {}", names.join(" "))
    }

    /// GitHub's price: a point for each hundred pages that it might have to fetch.
    pub fn points(&self) -> u64 {
        ((self.pages(&self.selections) + 50) / 100).max(1)
    }

    fn pages(&self, selections: &Selections) -> u64 {
        let of_field = |field: &Field| {
            let (args, inner) = (self.arguments(&field.arguments), self.pages(&field.selection_set));
            args["first"].as_u64().or(args["last"].as_u64()).map_or(inner, |size| 1 + size * inner)
        };
        self.fields(selections, None).into_iter().map(of_field).sum()
    }

    pub fn execute(&self, hub: &mut Hub) -> Result<Value> {
        let root = if self.is_mutation { Node::Mutation } else { Node::Query };
        let mut execution = Execution { operation: self, hub, path: Vec::new(), errors: Vec::new() };
        let mut reply = json!({ "data": execution.complete(root.into(), &[&self.selections])? });
        if !execution.errors.is_empty() {
            reply["errors"] = execution.errors.into();
        }
        Ok(reply)
    }

    /// The fields that apply to an object of a type, or to any object, with fragments spread.
    fn fields<'a>(&'a self, selections: &'a Selections, type_name: Option<&str>) -> Vec<&'a Field> {
        let mut fields = Vec::new();
        for selection in &selections.items {
            let (condition, inner) = match selection {
                ast::Selection::Field(field) => {
                    fields.extend(self.includes(&field.directives).then_some(field));
                    continue;
                }
                ast::Selection::InlineFragment(it) if self.includes(&it.directives) => {
                    (it.type_condition.as_ref(), &it.selection_set)
                }
                ast::Selection::FragmentSpread(it) if self.includes(&it.directives) => {
                    let fragment = self.fragments.iter().find(|known| known.name == it.fragment_name);
                    let fragment = fragment.expect("the fragment is defined");
                    (Some(&fragment.type_condition), &fragment.selection_set)
                }
                _ => continue,
            };
            let applies =
                |(ast::TypeCondition::On(wanted), actual): (&ast::TypeCondition<String>, &str)| is_a(actual, wanted);
            if condition.zip(type_name).is_none_or(applies) {
                fields.extend(self.fields(inner, type_name));
            }
        }
        fields
    }

    fn includes(&self, directives: &[ast::Directive<'static, String>]) -> bool {
        directives.iter().all(|it| self.arguments(&it.arguments)["if"] == (it.name == "include"))
    }

    fn arguments(&self, arguments: &[(String, ast::Value<'static, String>)]) -> Value {
        arguments.iter().map(|(name, value)| (name, self.value(value))).collect()
    }

    fn value(&self, value: &ast::Value<'static, String>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables.get(name).expect("the variable is declared").clone(),
            ast::Value::Int(number) => json!(number.as_i64()),
            ast::Value::Float(number) => json!(number),
            ast::Value::String(text) | ast::Value::Enum(text) => json!(text),
            ast::Value::Boolean(truth) => json!(truth),
            ast::Value::Null => Value::Null,
            ast::Value::List(values) => values.iter().map(|value| self.value(value)).collect(),
            ast::Value::Object(fields) => fields.iter().map(|(name, value)| (name, self.value(value))).collect(),
        }
    }
}

fn is_a(actual: &str, wanted: &str) -> bool {
    let members: &[&str] = match wanted {
        "Node" => return true,
        "Actor" => &["User", "Bot"],
        "GitObject" => &["Commit", "Tree", "Blob"],
        "Labelable" | "Closable" => &["Issue", "PullRequest"],
        "Comment" => &["Issue", "PullRequest", "IssueComment", "PullRequestReview", "PullRequestReviewComment"],
        _ => &[wanted],
    };
    members.contains(&actual)
}

struct Execution<'a> {
    operation: &'a Operation,
    hub: &'a mut Hub,
    path: Vec<Value>,
    errors: Vec<Value>,
}

impl Execution<'_> {
    /// Cuts an answer down to what was selected.
    fn complete(&mut self, answer: Answer, selections: &[&Selections]) -> Result<Value> {
        let is_leaf = selections.iter().all(|set| set.items.is_empty());
        match answer {
            Answer::Json(value) if is_leaf || value.is_null() => Ok(value),
            Answer::Json(Value::Array(values)) => {
                self.complete(Answer::List(values.into_iter().map(Answer::Json).collect()), selections)
            }
            Answer::List(answers) => answers.into_iter().map(|it| self.complete(it, selections)).collect(),
            object => self.select(&object, selections),
        }
    }

    fn select(&mut self, object: &Answer, selections: &[&Selections]) -> Result<Value> {
        let type_name = match self.resolve(object, "__typename", &Value::Null) {
            Ok(Answer::Json(Value::String(name))) => Some(name),
            _ => None,
        };
        let operation = self.operation;
        let fields = selections.iter().flat_map(|set| operation.fields(set, type_name.as_deref()));
        let fields: Vec<&Field> = fields.collect();
        let key = |field: &Field| field.alias.clone().unwrap_or_else(|| field.name.clone());

        let mut result = Map::new();
        for field in &fields {
            if result.contains_key(&key(field)) {
                continue;
            }
            let namesakes = fields.iter().filter(|other| key(other) == key(field));
            let merged: Vec<_> = namesakes.map(|field| &field.selection_set).collect();
            self.path.push(key(field).into());
            let value = match self.resolve(object, &field.name, &operation.arguments(&field.arguments)) {
                Ok(answer) => self.complete(answer, &merged)?,
                Err(Error::Refused(refusal)) => self.report(refusal),
                Err(unknown) => return Err(unknown),
            };
            self.path.pop();
            result.insert(key(field), value);
        }
        Ok(result.into())
    }

    fn report(&mut self, Refusal { status, message }: Refusal) -> Value {
        let kind = match status {
            403 => "FORBIDDEN",
            404 => "NOT_FOUND",
            _ => "UNPROCESSABLE",
        };
        self.errors.push(json!({ "type": kind, "path": self.path, "message": message }));
        Value::Null
    }

    fn resolve(&mut self, object: &Answer, field: &str, args: &Value) -> Result<Answer> {
        let hub = &mut *self.hub;
        let known = match object {
            Answer::Json(value) => value.get(field).cloned().map(Answer::Json),
            Answer::Record(fields) => fields.iter().find(|(name, _)| *name == field).map(|(_, it)| it.clone()),
            Answer::List(_) => None,
            Answer::Node(node) => Some(match node {
                Node::Query => repository::query(hub, field, args),
                Node::Mutation => mutations::perform(hub, field, &args["input"]),
                Node::Repository(name) => repository::repository(hub, name, field, args),
                Node::Ref(name, prefix) => repository::reference(hub, name, prefix, field, args),
                Node::Path(expression) => repository::path(hub, expression, field),
                Node::Item(number) => items::item(hub, *number, field, args),
                Node::Thread(number, index) => items::thread(hub, *number, *index, field, args),
                Node::Review(number, index) => items::review(hub, *number, *index, field),
                Node::Commit(sha) => checks::commit(hub, sha, field, args),
                Node::Rollup(sha) => checks::rollup(hub, sha, field, args),
                Node::Suite(id) => checks::suite(hub, *id, field, args),
                Node::Check(id) => checks::check(hub, *id, field, args),
            }?),
        };
        known.ok_or_else(|| Error::Unknown(format!("the field {field} at {}", json!(self.path))))
    }
}
