//! Naming a span after the library and the function that its work came from.

#![forbid(unsafe_code)]

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::cpp_names;
use super::symbols::Symbols;
use crate::os::code::Library;

/// Functions here only pass on the user's.
const WRAPPERS: [&str; 5] = ["treadle::", "treadle_", "at::treadle_aten::", "std::", "core::"];

/// ATen's lambdas nest deeper than the demangler allows by default.
const DEEPEST: u32 = 256;

#[derive(Default)]
pub(super) struct Namer {
    libraries: Vec<Library>,
    /// Those of each library, once it has been asked about.
    symbols: Vec<Option<Symbols>>,
}

impl Namer {
    /// Keeps the symbols of those that are still loaded.
    pub(super) fn find_libraries(&mut self) {
        let libraries = Library::all();
        let known =
            |library| self.symbols[self.libraries.iter().position(|old| old == library)?].take();
        self.symbols = libraries.iter().map(known).collect();
        self.libraries = libraries;
    }

    /// `function (library)`, or for code without a name of its own `caller (library+offset)`, after its
    /// nearest caller in that library that has one, or else `library+offset`.
    pub(super) fn name(&mut self, function: usize, callers: &[usize]) -> String {
        // A return address may be the first of the next function.
        let callers = callers.iter().map(|address| address.saturating_sub(1));
        let is_users = |&address: &usize| {
            !self.library_of(address).is_some_and(|index| is_treadle(&self.libraries[index]))
        };
        let chain: Vec<_> = std::iter::once(function).chain(callers).filter(is_users).collect();
        let Some(&address) = chain.first() else { return "(Treadle)".into() };
        let Some(index) = self.library_of(address) else { return format!("{address:#x}") };
        let library = self.libraries[index].name();
        if let Some(name) = self.function_at(index, address) {
            return format!("{name} ({library})");
        }
        let place = format!("{library}+{:#x}", self.libraries[index].offset_of(address));
        match chain.iter().find_map(|&caller| self.function_at(index, caller)) {
            Some(caller) => format!("{caller} ({place})"),
            None => place,
        }
    }

    fn library_of(&self, address: usize) -> Option<usize> {
        self.libraries.iter().position(|library| library.contains(address))
    }

    fn function_at(&mut self, index: usize, address: usize) -> Option<String> {
        let library = Some(&self.libraries[index]).filter(|library| library.contains(address))?;
        let symbols = self.symbols[index].get_or_insert_with(|| Symbols::of(library));
        let symbol = symbols.function_at(library.offset_of(address))?;
        // Compilers name an outlined region `parent._omp_fn.0`, `parent.omp_outlined` or, without its
        // parent, `.omp_outlined.`.
        let symbol = symbol.split(['.', '@']).next()?;
        let name = demangle(symbol).map_or_else(|| symbol.into(), |it| cpp_names::shorten(&it));
        let is_wrapper = WRAPPERS.iter().any(|prefix| name.starts_with(prefix));
        (!name.is_empty() && !is_wrapper).then_some(name)
    }
}

fn demangle(symbol: &str) -> Option<String> {
    // It would take a C function named `f` for the type `float`.
    let symbol = Some(symbol).filter(|symbol| symbol.starts_with("_Z"))?;
    let parsing = ParseOptions::default().recursion_limit(DEEPEST);
    let printing = DemangleOptions::new().no_params().no_return_type().recursion_limit(2 * DEEPEST);
    Symbol::new_with_options(symbol, &parsing).ok()?.demangle_with_options(&printing).ok()
}

/// The core or an adapter, under any of the names that they are installed with.
fn is_treadle(library: &Library) -> bool {
    let name = library.name();
    name.starts_with("libtreadle") || (name.starts_with("lib") && name.contains("_treadle."))
}

#[cfg(test)]
mod tests {
    use super::{cpp_names, demangle};

    #[test]
    fn only_cpp_names_are_demangled() {
        let short = |symbol| demangle(symbol).map(|name| cpp_names::shorten(&name));
        let aten = "_ZN2at8internal15invoke_parallelIZNS_12parallel_forIZNS_6native12_GLOBAL__N_1\
                    30cpu_transform_bias_rescale_qkvIfEEvPT_PKS6_S9_llllEUlllE_EEvlllRS8_EUlllE_EEvlllSB_";
        assert_eq!(short(aten).unwrap(), "at::native::cpu_transform_bias_rescale_qkv");
        assert_eq!(short("_ZL4blurPf").unwrap(), "blur");
        assert_eq!([short("f"), short("_Z99short")], [None, None]);
    }
}
