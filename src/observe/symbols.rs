//! The functions of a loaded library, from its file: the loader knows only those that are exported.

#![forbid(unsafe_code)]

use std::ffi::CStr;

use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, Sym64};
use object::read::elf::{FileHeader, Sym, SymbolTable};
use object::{NativeEndian, SectionIndex};

use crate::os::code::Library;
use crate::os::file::Mapping;

type Header = FileHeader64<NativeEndian>;
const ENDIAN: NativeEndian = NativeEndian {};

/// Empty if the file cannot be read, or is no longer the one that was loaded.
#[derive(Default)]
pub(super) struct Symbols {
    file: Option<Mapping>,
    /// Offsets in the library, in order, with their sizes and the places of their names in the file.
    functions: Vec<(u64, u32, usize)>,
}

impl Symbols {
    pub(super) fn of(library: &Library) -> Self {
        let Some(file) = library.file() else { return Self::default() };
        let full = functions(&file, SHT_SYMTAB).filter(|functions| !functions.is_empty());
        let mut functions = full.or_else(|| functions(&file, SHT_DYNSYM)).unwrap_or_default();
        functions.sort_unstable();
        Self { file: Some(file), functions }
    }

    pub(super) fn function_at(&self, offset: usize) -> Option<String> {
        let offset = offset as u64;
        let before = &self.functions[..self.functions.partition_point(|&(at, ..)| at <= offset)];
        let &(_, _, name) = before.last().filter(|&&(at, size, _)| offset - at < size.into())?;
        Some(self.name(name)?.to_string_lossy().into())
    }

    fn name(&self, place: usize) -> Option<&CStr> {
        CStr::from_bytes_until_nul(self.file.as_ref()?.get(place..)?).ok()
    }
}

fn functions(file: &[u8], table_type: u32) -> Option<Vec<(u64, u32, usize)>> {
    let sections = Header::parse(file).ok()?.sections(ENDIAN, file).ok()?;
    let table: SymbolTable<Header> = sections.symbols(ENDIAN, file, table_type).ok()?;
    let names: SectionIndex = table.string_section();
    let names = sections.section(names).ok()?.sh_offset.get(ENDIAN) as usize;
    let is_function = |symbol: &&Sym64<NativeEndian>| {
        symbol.st_type() == STT_FUNC && !symbol.is_undefined(ENDIAN) && symbol.st_size(ENDIAN) > 0
    };
    let entry = |symbol: &Sym64<NativeEndian>| {
        let name = names.saturating_add(symbol.st_name(ENDIAN) as usize);
        (symbol.st_value(ENDIAN), symbol.st_size(ENDIAN) as u32, name)
    };
    Some(table.iter().filter(is_function).map(entry).collect())
}
