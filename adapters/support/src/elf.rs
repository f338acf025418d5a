//! One loaded object: what it defines and imports, and changing where those names lead.
//!
//! `dlsym` would search the object's dependencies too, and needs a handle. Asking for one from an
//! initialiser runs the object's constructors out of turn.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const SHN_UNDEF: u16 = 0;
const STB_WEAK: u8 = 2;
const STT_FUNC: u8 = 2;

/// The relocations that store a symbol's address: in data, in the offset table, and for calls.
#[cfg(target_arch = "x86_64")]
const ADDRESS_RELOCATIONS: [u32; 3] = [1, 6, 7];
#[cfg(target_arch = "aarch64")]
const ADDRESS_RELOCATIONS: [u32; 3] = [257, 1025, 1026];

/// An `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    offset: u64,
    symbol_and_kind: u64,
    addend: i64,
}

/// A word where an object keeps the address of something that it does not define.
pub struct Import<'a> {
    name: *const c_char,
    pub is_weak: bool,
    /// The word is only called through, and may not be bound before the first call.
    pub is_for_calls: bool,
    pub is_function: bool,
    slot: &'a AtomicUsize,
}

impl<'a> Import<'a> {
    pub fn name(&self) -> &'a CStr {
        // SAFETY: it is in the object's string table.
        unsafe { CStr::from_ptr(self.name) }
    }

    pub fn target(&self) -> usize {
        self.slot.load(Relaxed)
    }
}

pub struct Object<'a>(&'a dl_phdr_info);

impl<'a> Object<'a> {
    /// # Safety
    /// The loader gave `info`, and the object stays mapped while it is borrowed.
    pub unsafe fn new(info: &'a dl_phdr_info) -> Self {
        Self(info)
    }

    pub fn record(&self) -> dl_phdr_info {
        *self.0
    }

    /// As it was loaded. The program's own is empty.
    pub fn name(&self) -> &CStr {
        // SAFETY: the loader gives a C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    /// How many objects the process has loaded.
    pub fn loads_so_far(&self) -> u64 {
        self.0.dlpi_adds
    }

    pub fn addresses(&self) -> Range<usize> {
        let loaded = || self.segments().iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let start = loaded().map(|segment| segment.p_vaddr).min().unwrap_or(0);
        let end = loaded().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
        self.address(start)..self.address(end)
    }

    /// Where this object defines `name`.
    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        let symbols = self.table::<Elf64_Sym>(DT_SYMTAB)?;
        let strings = self.table::<c_char>(DT_STRTAB)?;
        let definition = |index: u32| {
            // SAFETY: the hash table's indices are those of symbols, whose names are C strings.
            let (symbol, found) = unsafe {
                let symbol = &*symbols.add(index as usize);
                (symbol, CStr::from_ptr(strings.add(symbol.st_name as usize)))
            };
            (symbol.st_shndx != SHN_UNDEF && found.to_bytes() == name.as_bytes())
                .then(|| self.address(symbol.st_value))
        };
        let address = match self.table::<u32>(DT_GNU_HASH) {
            // SAFETY: it is the object's own table.
            Some(table) => unsafe { gnu_hash_chain(table, name) }.find_map(definition),
            None => (0..self.symbol_count()).find_map(definition),
        };
        NonNull::new(ptr::with_exposed_provenance_mut(address?))
    }

    pub fn dynamic_section(&self) -> usize {
        let dynamic = self.segments().iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
        dynamic.map_or(0, |segment| self.address(segment.p_vaddr))
    }

    /// The segments that cannot be written. Those with code, which older linkers put constants in,
    /// come last.
    pub fn constants(&self) -> impl Iterator<Item = &[u8]> {
        let with = move |flags| {
            self.segments().iter().filter(move |s| s.p_type == libc::PT_LOAD && s.p_flags == flags)
        };
        with(libc::PF_R).chain(with(libc::PF_R | libc::PF_X)).map(|segment| {
            let start = ptr::with_exposed_provenance(self.address(segment.p_vaddr));
            // SAFETY: the segment is mapped for reading.
            unsafe { std::slice::from_raw_parts(start, segment.p_filesz as usize) }
        })
    }

    pub fn soname(&self) -> Option<&CStr> {
        self.strings(DT_SONAME).next()
    }

    /// The libraries that it was linked with.
    pub fn needed(&self) -> impl Iterator<Item = &CStr> {
        self.strings(DT_NEEDED)
    }

    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        let tables = self.table::<Elf64_Sym>(DT_SYMTAB).zip(self.table::<c_char>(DT_STRTAB));
        // Most relocations name no symbol, and the linker puts those first.
        let unnamed = self.values(DT_RELACOUNT).next().unwrap_or(0);
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(unnamed);
        data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)).filter_map(move |relocation| {
            let (symbols, strings) = tables?;
            let (index, kind) =
                (relocation.symbol_and_kind >> 32, relocation.symbol_and_kind as u32);
            let slot = ptr::with_exposed_provenance_mut::<usize>(self.address(relocation.offset));
            if !ADDRESS_RELOCATIONS.contains(&kind) || relocation.addend != 0 || !slot.is_aligned()
            {
                return None;
            }
            // SAFETY: the relocation names one of the object's symbols, and one of its words.
            unsafe {
                let symbol = &*symbols.add(index as usize);
                (symbol.st_shndx == SHN_UNDEF).then(|| Import {
                    name: strings.add(symbol.st_name as usize),
                    is_weak: symbol.st_info >> 4 == STB_WEAK,
                    is_for_calls: kind == ADDRESS_RELOCATIONS[2],
                    is_function: kind == ADDRESS_RELOCATIONS[2] || symbol.st_info & 0xF == STT_FUNC,
                    slot: AtomicUsize::from_ptr(slot),
                })
            }
        })
    }

    /// Returns false if the system refuses.
    ///
    /// # Safety
    /// The import is this object's, `target` can stand for it, and the loader has relocated the object.
    pub unsafe fn rebind(&self, import: &Import, target: usize) -> bool {
        let start = import.slot.as_ptr().addr();
        self.while_writable(start..start + size_of::<usize>(), || {
            import.slot.store(target, Relaxed)
        })
    }

    /// Has later look-ups of this object's functions, by `dlsym` or by the loader, find what
    /// `replacement` gives for their names. Returns false if the system refuses.
    ///
    /// # Safety
    /// Each replacement can stand for its function, and no other thread has the object yet.
    pub unsafe fn redirect(&self, replacement: impl Fn(&CStr) -> Option<usize>) -> bool {
        let tables = self.table::<Elf64_Sym>(DT_SYMTAB).zip(self.table::<c_char>(DT_STRTAB));
        let Some((symbols, strings)) = tables else { return false };
        let count = self.symbol_count() as usize;
        self.while_writable(symbols.addr()..symbols.wrapping_add(count).addr(), || {
            for index in 0..count {
                // SAFETY: the table has that many symbols, whose names are C strings.
                unsafe {
                    let symbol = symbols.add(index).cast_mut();
                    let Elf64_Sym { st_name, st_info, st_shndx, .. } = *symbol;
                    if st_shndx != SHN_UNDEF
                        && st_info & 0xF == STT_FUNC
                        && let Some(new) =
                            replacement(CStr::from_ptr(strings.add(st_name as usize)))
                    {
                        (*symbol).st_value = (new as u64).wrapping_sub(self.0.dlpi_addr);
                    }
                }
            }
        })
    }

    /// Code stays executable throughout, as a sandbox may refuse to make it so again.
    fn while_writable(&self, bytes: Range<usize>, write: impl FnOnce()) -> bool {
        // SAFETY: it only reads the auxiliary vector.
        let page = unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize;
        let of_kind = |kind| self.segments().iter().filter(move |segment| segment.p_type == kind);
        let span = |s: &Elf64_Phdr| self.address(s.p_vaddr)..self.address(s.p_vaddr + s.p_memsz);
        let Some(segment) = of_kind(libc::PT_LOAD).find(|s| span(s).contains(&bytes.start)) else {
            return false;
        };
        // The loader seals only the whole pages of this range.
        let is_sealed = of_kind(libc::PT_GNU_RELRO)
            .map(span)
            .any(|sealed| (sealed.start / page..sealed.end / page).contains(&(bytes.start / page)));
        if segment.p_flags & libc::PF_W != 0 && !is_sealed {
            write();
            return true;
        }
        let start = bytes.start / page * page;
        let is_code = segment.p_flags & libc::PF_X != 0;
        let usual = libc::PROT_READ | if is_code { libc::PROT_EXEC } else { 0 };
        // SAFETY: the pages are the object's, and never allow less than they did.
        let protect = |access| unsafe {
            libc::mprotect(ptr::with_exposed_provenance_mut(start), bytes.end - start, access) == 0
        };
        let is_writable = protect(usual | libc::PROT_WRITE);
        if is_writable {
            write();
            protect(usual);
        }
        is_writable
    }

    fn symbol_count(&self) -> u32 {
        // SAFETY: they are the object's own tables. The older one's second word is the count.
        unsafe {
            let older = self.table::<u32>(DT_HASH).map(|table| *table.add(1));
            older.or_else(|| Some(gnu_hash_end(self.table(DT_GNU_HASH)?))).unwrap_or(0)
        }
    }

    fn relocations(&self, table: usize, size: usize) -> &[Relocation] {
        self.table(table).zip(self.values(size).next()).map_or(&[], |(first, bytes)| {
            // SAFETY: the table has that many bytes.
            unsafe { std::slice::from_raw_parts(first, bytes / size_of::<Relocation>()) }
        })
    }

    fn strings(&self, tag: usize) -> impl Iterator<Item = &CStr> {
        let table = self.table::<c_char>(DT_STRTAB);
        // SAFETY: the value of such an entry is the offset of a C string.
        self.values(tag).filter_map(move |at| Some(unsafe { CStr::from_ptr(table?.add(at)) }))
    }

    fn segments(&self) -> &[Elf64_Phdr] {
        // SAFETY: the loader gives that many.
        unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    fn address(&self, offset: u64) -> usize {
        self.0.dlpi_addr.wrapping_add(offset) as usize
    }

    /// Those of the dynamic section's entries that have the `wanted` tag.
    fn values(&self, wanted: usize) -> impl Iterator<Item = usize> {
        let entries = ptr::with_exposed_provenance::<[usize; 2]>(self.dynamic_section());
        (0..)
            .map_while(move |index| {
                // SAFETY: the entries go on until a null one.
                (!entries.is_null()).then(|| unsafe { entries.add(index).read() })
            })
            .take_while(|&[tag, _]| tag != DT_NULL)
            .filter_map(move |[tag, value]| (tag == wanted).then_some(value))
    }

    fn table<T>(&self, wanted: usize) -> Option<*const T> {
        let value = self.values(wanted).next()?;
        // The loader turns these offsets into addresses only where the section is writable.
        let addresses = self.addresses();
        let address =
            [value, self.address(value as u64)].into_iter().find(|a| addresses.contains(a));
        address.map(ptr::with_exposed_provenance)
    }
}

/// The indices of the symbols that may be `name`.
///
/// # Safety
/// `table` is a `DT_GNU_HASH` table, which outlives the iterator.
unsafe fn gnu_hash_chain(table: *const u32, name: &str) -> impl Iterator<Item = u32> {
    // SAFETY: each index below follows from the table's header.
    let word = move |index: u32| unsafe { *table.add(index as usize) };
    let (bucket_count, first_symbol, filter_size) = (word(0), word(1), word(2));
    let buckets = 4 + 2 * filter_size;
    let hash =
        name.bytes().fold(5381u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    let first = hash.checked_rem(bucket_count).map(|bucket| word(buckets + bucket));
    std::iter::successors(first.filter(|&index| index != 0), move |&index| {
        let is_last = word(buckets + bucket_count + index - first_symbol) & 1 != 0;
        (!is_last).then_some(index + 1)
    })
}

/// One past the last index that the table covers, which is the number of symbols.
///
/// # Safety
/// `table` is a `DT_GNU_HASH` table.
unsafe fn gnu_hash_end(table: *const u32) -> u32 {
    // SAFETY: each index below follows from the table's header.
    let word = move |index: u32| unsafe { *table.add(index as usize) };
    let (bucket_count, first_symbol, buckets) = (word(0), word(1), 4 + 2 * word(2));
    let last_chain = (buckets..buckets + bucket_count).map(word).max().filter(|&index| index != 0);
    let is_last = |index: &u32| word(buckets + bucket_count + index - first_symbol) & 1 != 0;
    last_chain.and_then(|first| (first..).find(is_last)).map_or(first_symbol, |last| last + 1)
}
