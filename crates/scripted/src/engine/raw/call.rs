//! What Rust owns for the call that this thread is running.
//!
//! A call's values are never finalised, since the heap is put back over them, and its frames may be
//! jumped over. So what it needs of Rust's is kept here, and is dropped however the call ends.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::rc::Rc;

use rquickjs::function::{IntoJsFunc, ParamRequirement, Params};
use rquickjs::{Ctx, Error, Function, Persistent, Result, Value};

use crate::engine::Watch;

/// The most functions of Rust's that one call can give its script.
const SLOTS: usize = 24;

type Native<'js> = dyn for<'a> Fn(Params<'a, 'js>) -> Result<Value<'js>> + 'js;

thread_local! {
    static CURRENT: RefCell<Option<Call>> = const { RefCell::new(None) };
    /// The box of each [`Held`] that is alive.
    static HELD: RefCell<Vec<NonNull<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

struct Call {
    watch: Rc<Watch>,
    fixed: Rc<Fixed>,
    /// Dropped before `kept`, which they may borrow from.
    natives: Vec<Box<Native<'static>>>,
    kept: Vec<Box<dyn Any>>,
}

/// The functions that an engine has from its start. To hold them keeps a script from freeing them.
pub(super) struct Fixed {
    slots: Vec<Persistent<Function<'static>>>,
    environment: Persistent<Function<'static>>,
}

impl Fixed {
    pub fn new<'js>(ctx: &Ctx<'js>, environment: Function<'js>) -> Result<Self> {
        let slot = |index| Ok(Persistent::save(ctx, Function::new(ctx.clone(), Slot(index))?));
        Ok(Self {
            slots: (0..SLOTS).map(slot).collect::<Result<_>>()?,
            environment: Persistent::save(ctx, environment),
        })
    }
}

/// The call lasts until this is dropped.
pub(super) struct Running;

impl Running {
    pub fn begin(watch: Rc<Watch>, fixed: Rc<Fixed>) -> Self {
        CURRENT.set(Some(Call { watch, fixed, natives: Vec::with_capacity(SLOTS), kept: Vec::new() }));
        Self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: no `Held` outlives its call, so these belong to frames that were jumped over.
        HELD.with_borrow_mut(|held| held.drain(..).for_each(|value| drop(unsafe { Box::from_raw(value.as_ptr()) })));
        CURRENT.take();
    }
}

/// `look` must not touch the engine's heap, where it could be left with the call still borrowed.
fn current<T>(look: impl FnOnce(&mut Call) -> Option<T>) -> Result<T> {
    CURRENT.with_borrow_mut(|call| call.as_mut().and_then(look)).ok_or(Error::Unknown)
}

pub(super) fn watch() -> Result<Rc<Watch>> {
    current(|call| Some(call.watch.clone()))
}

fn fixed<'js>(
    ctx: &Ctx<'js>,
    pick: impl FnOnce(&Fixed) -> Option<&Persistent<Function<'static>>>,
) -> Result<Function<'js>> {
    let function = current(|call| pick(&call.fixed).map(std::ptr::from_ref))?;
    // SAFETY: the engine holds `Fixed` for longer than any call.
    unsafe { &*function }.clone().restore(ctx)
}

pub fn environment<'js>(ctx: &Ctx<'js>) -> Result<Function<'js>> {
    fixed(ctx, |fixed| Some(&fixed.environment))
}

/// Holds `value` until the call ends.
pub fn keep<'js, T: 'static>(_: &Ctx<'js>, value: T) -> Result<&'js T> {
    let kept = current(|call| {
        call.kept.push(Box::new(value));
        call.kept.last()?.downcast_ref().map(std::ptr::from_ref)
    })?;
    // SAFETY: the box stays until the call ends, and nothing of `'js` is used after that.
    Ok(unsafe { &*kept })
}

/// A box that is freed even if the call is halted while a frame owns it. It must not outlive the call.
pub struct Held<T: 'static>(NonNull<T>);

impl<T> Held<T> {
    pub fn new(value: T) -> Self {
        let value = NonNull::from(Box::leak(Box::new(value)));
        HELD.with_borrow_mut(|held| held.push(value));
        Self(value)
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: while this is alive, the box is its alone.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        let is_this = |other: &NonNull<dyn Any>| other.addr() == self.0.addr();
        if HELD.with_borrow_mut(|held| held.iter().rposition(is_this).map(|place| held.remove(place))).is_some() {
            // SAFETY: it is the box from `new`, and is off the list.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}

/// In place of [`Function::new`], whose closure would never be dropped. It must hold no value of the engine's.
pub fn function<'js, P, F: IntoJsFunc<'js, P> + 'js>(ctx: &Ctx<'js>, function: F) -> Result<Function<'js>> {
    let native: Box<Native<'js>> = Box::new(move |params| {
        params.check_params(F::param_requirements())?;
        function.call(params)
    });
    // SAFETY: only `Slot` calls it, in the same call and so with the same `'js`.
    let native = unsafe { std::mem::transmute::<Box<Native<'js>>, Box<Native<'static>>>(native) };
    let index = current(|call| {
        call.natives.push(native);
        Some(call.natives.len() - 1)
    })?;
    fixed(ctx, |fixed| fixed.slots.get(index))
}

/// Stands for whichever function the current call gave at that place.
struct Slot(usize);

impl<'js> IntoJsFunc<'js, ()> for Slot {
    fn param_requirements() -> ParamRequirement {
        ParamRequirement::any()
    }

    fn call<'a>(&self, params: Params<'a, 'js>) -> Result<Value<'js>> {
        let native = current(|call| call.natives.get(self.0).map(|native| std::ptr::from_ref(&**native)))?;
        // SAFETY: see `function`. The box stays until the call ends.
        let native = unsafe { &*std::mem::transmute::<*const Native<'static>, *const Native<'js>>(native) };
        native(params)
    }
}
