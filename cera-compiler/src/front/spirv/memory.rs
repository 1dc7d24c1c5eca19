//! Pointers, loads and stores.
//!
//! A pointer is never a value in WGSL. It is kept as a [`Place`], which is written out at each use.
//! Where a stored type is not that of its values, a value is loaded and stored part by part.

use std::rc::Rc;

use spirv::{Decoration, MemoryAccess, Op};

use super::Translator;
use super::body::Meaning;
use super::layout::{Form, Role, Stored};
use super::refusal::{Result, damaged, feature};
use super::text::Id;
use super::types::{Length, Num, Ty, Type};
use super::values::{Value, list, specialised_length};
use super::words::{Address, Words};

/// A longer array is copied by a loop.
const UNROLLED: u32 = 16;

#[derive(Clone)]
pub(super) struct Place {
    pub ty: Ty,
    at: At,
    /// The module's variable that it is in, and the struct members on the way.
    pub variable: Option<Id>,
    pub members: Vec<u32>,
    /// Or the function's variable.
    pub local: Option<Id>,
    /// The results that its text names.
    indices: Vec<Id>,
}

#[derive(Clone)]
enum At {
    /// A reference to a value of the place's own type.
    Plain(String),
    Cell(Cell),
    /// A column of a matrix that is stored by rows.
    Column(Cell, Index),
}

#[derive(Clone)]
enum Cell {
    Typed(Rc<Stored>, String),
    Words(Rc<Stored>, Address),
}

#[derive(Clone)]
pub(super) enum Index {
    Fixed(u32),
    Computed(Value),
}

impl Index {
    fn fixed(&self) -> Option<u32> {
        if let Index::Fixed(index) = *self { Some(index) } else { None }
    }

    /// What picks this part of a `whole`.
    pub fn selector(&self, whole: &Type) -> String {
        match (whole, self) {
            (Type::Struct { .. }, Index::Fixed(index)) => format!(".m{index}"),
            (_, Index::Fixed(index)) => format!("[{index}]"),
            (_, Index::Computed(index)) => format!("[{index}]"),
        }
    }
}

impl Cell {
    fn stored(&self) -> &Stored {
        let (Cell::Typed(stored, _) | Cell::Words(stored, _)) = self;
        stored
    }

    fn part(&self, index: &Index) -> Result<Cell> {
        let (stored, selector, offset, stride) = match (&self.stored().form, index) {
            (Form::Members { members, .. }, &Index::Fixed(at)) => {
                let (offset, stored) = members.get(at as usize).ok_or_else(damaged)?;
                (stored, format!(".m{at}"), *offset, 0)
            }
            (Form::Items { element, stride, is_padded, .. }, _) => {
                let inside = if *is_padded { ".value" } else { "" };
                let offset = index.fixed().map_or(0, |at| at.wrapping_mul(*stride));
                (element, index.selector(&Type::Void) + inside, offset, *stride)
            }
            _ => return Err(damaged()),
        };
        Ok(match self {
            Cell::Typed(_, text) => Cell::Typed(Rc::clone(stored), format!("{text}{selector}")),
            Cell::Words(_, address) => {
                let mut address = address.clone();
                address.fixed = address.fixed.wrapping_add(offset);
                if let Index::Computed(index) = index {
                    address.steps.push((index.to(Num::U32)?, stride));
                }
                Cell::Words(Rc::clone(stored), address)
            }
        })
    }
}

impl From<Cell> for At {
    fn from(cell: Cell) -> At {
        match cell {
            Cell::Typed(stored, text) if stored.is_plain => At::Plain(text),
            cell => At::Cell(cell),
        }
    }
}

impl Place {
    fn new(ty: &Ty, at: At) -> Place {
        Place {
            ty: Rc::clone(ty),
            at,
            variable: None,
            local: None,
            members: Vec::new(),
            indices: Vec::new(),
        }
    }

    pub fn plain(ty: &Ty, text: String) -> Place {
        Place::new(ty, At::Plain(text))
    }

    pub fn typed(ty: &Ty, stored: Rc<Stored>, name: String) -> Place {
        Place::new(ty, Cell::Typed(stored, name).into())
    }

    pub fn in_words(ty: &Ty, stored: Rc<Stored>, buffer: Words) -> Place {
        Place::new(ty, Cell::Words(stored, Address { buffer, fixed: 0, steps: Vec::new() }).into())
    }

    pub fn in_variable(self, id: Id) -> Place {
        Place { variable: Some(id), ..self }
    }

    fn part(&self, index: &Index) -> Result<Place> {
        let at = match &self.at {
            At::Plain(text) => At::Plain(format!("{text}{}", index.selector(&self.ty))),
            At::Cell(rows)
                if matches!(rows.stored().form, Form::Items { role: Role::Rows, .. }) =>
            {
                At::Column(rows.clone(), index.clone())
            }
            At::Cell(cell) => cell.part(index)?.into(),
            At::Column(rows, column) => rows.part(index)?.part(column)?.into(),
        };
        let mut part = Place { ty: self.ty.part(index.fixed())?, at, ..self.clone() };
        part.members.extend(index.fixed().filter(|_| matches!(*self.ty, Type::Struct { .. })));
        Ok(part)
    }

    /// A reference to it, if it has the type of its values.
    pub fn reference(&self) -> Option<&str> {
        if let At::Plain(text) = &self.at { Some(text) } else { None }
    }

    /// A reference to the `atomic` that holds this scalar, and the type inside that.
    ///
    /// Until it is known that the variable needs one, this is the scalar itself.
    pub fn atomic(&self) -> Result<(String, Num)> {
        let num = self.ty.num()?;
        match &self.at {
            At::Cell(Cell::Words(_, address)) if num.bits == 32 => {
                Ok((address.whole_word(), Num::U32))
            }
            At::Cell(Cell::Typed(stored, text)) => match stored.form {
                Form::Scalar { atomic: Some(held), .. } => Ok((text.clone(), held)),
                _ => Err(damaged()),
            },
            At::Plain(text) => Ok((text.clone(), num)),
            _ => Err(feature(
                "a 64-bit atomic in a buffer that has several views, or integers below 32 bits,",
            )),
        }
    }
}

impl Translator<'_> {
    /// Translates an instruction on memory, or says that `op` is none.
    pub(super) fn memory(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        match (op, operands) {
            (Op::Variable, &[ty, id, _, ref initialiser @ ..]) => {
                let pointer = self.module.ty(ty)?;
                let Type::Pointer { to, .. } = pointer.usable()? else { return Err(damaged()) };
                if let Some(&Some(constant)) = self.known.held.get(&id) {
                    let place = Place::plain(to, self.value(constant)?.text);
                    self.body
                        .results
                        .insert(id, Ok(Meaning::Place(Place { local: Some(id), ..place })));
                    return Ok(true);
                }
                let name = format!("l{id}");
                let declaration = self.type_name(to).map(|ty| format!("var {name}: {ty};"));
                let place = declaration.map(|declaration| {
                    self.body.push(declaration);
                    Place { local: Some(id), ..Place::plain(to, name.clone()) }
                });
                self.note_name(&name, id);
                if let [value] = *initialiser {
                    self.store_result(&place.clone()?, value)?;
                }
                self.body.results.insert(id, place.map(Meaning::Place));
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[_, id, base, ref indices @ ..]) => {
                let mut place = self.place(base)?;
                for &id in indices {
                    place = place.part(&self.index(id, &place.ty)?)?;
                    place.indices.push(id);
                }
                self.body.results.insert(id, Ok(Meaning::Place(place)));
            }
            (Op::Load, &[_, id, pointer, ref access @ ..]) => match self.meaning(pointer)? {
                handle @ Meaning::Handle(_) => drop(self.body.results.insert(id, Ok(handle))),
                _ => {
                    let place = self.accessed(pointer, access)?;
                    self.found.read.extend(place.variable);
                    let value = self.load(&place)?;
                    self.define(id, &place.ty, value)?;
                }
            },
            (Op::Store, &[pointer, value, ref access @ ..]) => {
                let place = self.accessed(pointer, access)?;
                self.store_result(&place, value)?;
            }
            (Op::CopyMemory, &[target, source, ref access @ ..]) => {
                let (target, source) =
                    (self.accessed(target, access)?, self.accessed(source, access)?);
                self.found.read.extend(source.variable);
                let value = self.load(&source)?;
                let value = self.body.hold(value);
                self.store(&target, &value)?;
            }
            (Op::ArrayLength, &[ty, id, block, member]) => {
                let ty = self.module.ty(ty)?;
                let len = match self.place(block)?.part(&Index::Fixed(member))?.at {
                    At::Plain(array) | At::Cell(Cell::Typed(_, array)) => {
                        format!("arrayLength(&{array})")
                    }
                    At::Cell(Cell::Words(stored, Address { buffer, fixed, .. })) => {
                        let Form::Items { stride, .. } = stored.form else { return Err(damaged()) };
                        format!("((arrayLength(&{}) * 4u - {fixed}u) / {stride}u)", buffer.name)
                    }
                    At::Column(..) => return Err(damaged()),
                };
                self.define(id, &ty, Num::U32.convert(len, ty.num()?))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Where the pointer `id` leads. Its indices are used here.
    pub(super) fn place(&mut self, id: Id) -> Result<Place> {
        let Meaning::Place(place) = self.meaning(id)? else {
            return Err(feature("a texture or a sampler that is chosen, stored or in an array"));
        };
        place.indices.iter().for_each(|&index| self.body.mention(index));
        Ok(place)
    }

    /// As [`place`](Self::place). Vulkan's memory model qualifies each access, and WGSL the variable.
    fn accessed(&mut self, id: Id, access: &[u32]) -> Result<Place> {
        let place = self.place(id)?;
        let access = MemoryAccess::from_bits_truncate(access.first().copied().unwrap_or(0));
        let coherent = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        for (flags, decoration) in
            [(MemoryAccess::VOLATILE, Decoration::Volatile), (coherent, Decoration::Coherent)]
        {
            let variable = place.variable.filter(|_| access.intersects(flags));
            self.found.qualified.extend(variable.map(|variable| (variable, decoration)));
        }
        Ok(place)
    }

    /// The result `id` as an index into a `whole`.
    pub(super) fn index(&mut self, id: Id, whole: &Type) -> Result<Index> {
        let end = whole.parts().unwrap_or(i32::MAX.cast_unsigned());
        if let Some(index) = self.module.integer(id).filter(|&index| index < end) {
            return Ok(Index::Fixed(index));
        }
        let value = self.operands(&[id])?.remove(0);
        let wide = Num { bits: 32, ..value.ty.num()? };
        Ok(Index::Computed(Value { text: value.to(wide)?, ty: wide.into() }))
    }

    /// Calls `each` with every index of `ty`, or with that of a loop over it.
    fn for_each_part(
        &mut self,
        ty: &Type,
        mut each: impl FnMut(&mut Self, Index) -> Result<()>,
    ) -> Result<()> {
        let end = match *ty {
            Type::Array { len: Length::Fixed(len), .. } if len > UNROLLED => format!("{len}u"),
            Type::Array { len: Length::Specialised(_), .. } => return Err(specialised_length()),
            _ => {
                return (0..ty.parts().ok_or_else(damaged)?)
                    .try_for_each(|at| each(self, Index::Fixed(at)));
            }
        };
        let at = self.body.temporary();
        self.body.open(format_args!("for (var {at} = 0u; {at} < {end}; {at}++)"));
        each(self, Index::Computed(Value { text: at, ty: Num::U32.into() }))?;
        self.body.close();
        Ok(())
    }

    /// An expression that loads `place`.
    pub(super) fn load(&mut self, place: &Place) -> Result<String> {
        self.spend()?;
        match (&place.at, &*place.ty) {
            (At::Plain(text), _) => Ok(text.clone()),
            (At::Cell(Cell::Words(_, address)), &Type::Num(num @ Num { len: 1, .. })) => {
                Ok(address.load(num))
            }
            (_, &Type::Num(num @ Num { len: 1, .. })) => {
                let (atomic, held) = place.atomic()?;
                Ok(held.bitcast(format_args!("atomicLoad(&{atomic})"), num))
            }
            (_, ty) => self.assemble(ty, |this, index| this.load(&place.part(&index)?)),
        }
    }

    /// A value of `ty` whose parts `part` gives.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        mut part: impl FnMut(&mut Self, Index) -> Result<String>,
    ) -> Result<String> {
        let name = self.type_name(ty)?;
        if let Some(len) =
            ty.parts().filter(|&len| len <= UNROLLED || matches!(ty, Type::Struct { .. }))
        {
            let parts: Vec<String> =
                (0..len).map(|at| part(self, Index::Fixed(at))).collect::<Result<_>>()?;
            return Ok(format!("{name}({})", list(parts)));
        }
        let whole = self.body.temporary();
        self.body.push(format!("var {whole}: {name};"));
        self.for_each_part(ty, |this, index| {
            let (selector, value) = (index.selector(ty), part(this, index)?);
            this.body.push(format!("{whole}{selector} = {value};"));
            Ok(())
        })?;
        Ok(whole)
    }

    fn store_result(&mut self, place: &Place, value: Id) -> Result<()> {
        let mut text = self.value(value)?.text;
        // Both compilers copy a table to a variable before they index it. We index the table.
        if let Some(local) = place.local
            && matches!(*place.ty, Type::Array { .. })
            && place.indices.is_empty()
            && text == format!("c{value}")
        {
            let held = self.found.held.entry(local).or_insert(Some(value));
            held.take_if(|held| *held != value);
            if self.known.held.get(&local).is_none_or(Option::is_none) {
                self.body.push(format!("{} = {text};", place.reference().ok_or_else(damaged)?));
            }
            return Ok(());
        }
        if place.reference().is_none() {
            text = self.body.hold(text);
        }
        self.store(place, &text)
    }

    pub(super) fn store(&mut self, place: &Place, value: &str) -> Result<()> {
        self.spend()?;
        self.found.written.extend(place.variable);
        self.found.held.extend(place.local.map(|local| (local, None)));
        match (&place.at, &*place.ty) {
            (At::Plain(text), _) => self.body.push(format!("{text} = {value};")),
            (At::Cell(Cell::Words(_, address)), &Type::Num(num))
                if num.len == 1 || (num.bits < 32 && address.has_own_words(num)) =>
            {
                address.store(&mut self.body, num, value);
            }
            (_, &Type::Num(num @ Num { len: 1, .. })) => {
                let (atomic, held) = place.atomic()?;
                self.body.push(format!("atomicStore(&{atomic}, {});", num.bitcast(value, held)));
            }
            (_, ty) => self.for_each_part(ty, |this, index| {
                this.store(&place.part(&index)?, &format!("{value}{}", index.selector(ty)))
            })?,
        }
        Ok(())
    }
}
