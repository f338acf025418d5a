//! Cutting a demangled C++ name, which may run to pages, down to the function that its author wrote.

#![forbid(unsafe_code)]

/// How a function's name continues to name a lambda inside it.
const LAMBDAS: [&str; 2] = ["::{lambda", "::$_"];
/// Brackets that are part of an operator's name, and what stands in for them meanwhile.
const STAND_INS: [(char, char); 4] =
    [('(', '\u{1}'), (')', '\u{2}'), ('<', '\u{3}'), ('>', '\u{4}')];

/// The qualified name, without return type, template arguments or parameters. A template over a lambda
/// only runs it, so it is named after the function that holds the lambda.
pub(super) fn shorten(demangled: &str) -> String {
    let text = hide_operators(&demangled.replace("(anonymous namespace)::", ""));
    // The first is the innermost, since a template's arguments come before its own lambdas.
    let lambda = LAMBDAS.iter().filter_map(|lambda| text.find(lambda)).min();
    let function = lambda.map_or(&*text, |end| last_argument(&text[..end]));
    let bare = without_brackets(function);
    let is_qualifier = |word: &&str| matches!(*word, "const" | "volatile" | "&" | "&&");
    let name = bare.split_whitespace().rfind(|word| !is_qualifier(word)).unwrap_or_default();
    name.chars().map(|c| STAND_INS.iter().find(|pair| pair.1 == c).map_or(c, |it| it.0)).collect()
}

fn hide_operators(text: &str) -> String {
    let mut hidden = String::new();
    for (index, part) in text.split("::operator").enumerate() {
        let symbol = match index {
            0 => 0,
            _ if part.starts_with("()") => 2,
            _ => part.find(|c| !"<=->".contains(c)).unwrap_or(part.len()),
        };
        hidden += if index == 0 { "" } else { "::operator" };
        let hide = |c| STAND_INS.iter().find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
        hidden.extend(part[..symbol].chars().map(hide));
        hidden += &part[symbol..];
    }
    hidden
}

fn depth_change(c: char) -> i32 {
    i32::from("(<[{".contains(c)) - i32::from(")>]}".contains(c))
}

/// What follows the last bracket or comma that is still open at the end.
fn last_argument(text: &str) -> &str {
    let mut depth = 0;
    let start = text.rfind(|c| {
        depth += depth_change(c);
        depth > 0 || (depth == 0 && c == ',')
    });
    start.map_or(text, |start| &text[start + 1..])
}

fn without_brackets(text: &str) -> String {
    let mut depth = 0;
    let is_outside = |&c: &char| {
        let before = depth;
        depth += depth_change(c);
        before == 0 && depth == 0
    };
    text.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn names_are_cut_to_the_authors_function() {
        for (demangled, short) in [
            ("blur(float*, int)", "blur"),
            ("Image::blur(int) const &", "Image::blur"),
            ("std::pair<int, int> ns::sum<float, 4>(float const*)", "ns::sum"),
            ("ns::(anonymous namespace)::fill[abi:cxx11](long)", "ns::fill"),
            ("Blur<float>::operator()(long, long) const", "Blur::operator()"),
            ("Matrix::operator<<(int)", "Matrix::operator<<"),
            ("int treadle::detail::BlockingJob<main::$_0>::call<long, long>(void*)", "main"),
            ("int Job<Net::run(int, char) const::{lambda(long)#1}>::call(void*)", "Net::run"),
            ("int Job<int, void ns::f<a<b>, c>(d)::{lambda(long)#1}>::call(void*)", "ns::f"),
            ("int Job<team_run<f()::{lambda(T&)#1}>(int)::{lambda(int)#1}>::call(void*)", "f"),
            ("void invoke<g()::{lambda()#1}::operator()() const::{lambda(long)#2}>(long)", "g"),
            ("void invoke<Op::operator()(int)::{lambda()#1}>(long)", "Op::operator()"),
            (">>)(", ""),
        ] {
            assert_eq!(shorten(demangled), short, "{demangled}");
        }
    }
}
