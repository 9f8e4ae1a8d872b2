//! Serves the methods of `MatmulImpl` and of the client `Matmul`.
//!
//! Both compute on the core that calls them, at once, and leave their accesses open on its pipes. `product` loads,
//! multiplies and stores one block, and `client` adds the requests and answers between an AIV and its server.
//! `direct` has the calls for kernels that drive the cube unit themselves.

mod client;
mod direct;
mod product;

use hccl_sched_core::{CoreKind, ReduceOp};
use hccl_sched_sim::guest::{MatmulStep, Request};

use super::actor::Caller;
use super::{access, sync};
use crate::abi::{Arguments, MatmulCall};
use crate::cube::{Object, Setters};
use crate::fault::{Judged, broken, intact, refused};

/// An object in the middle of one call.
struct Matmul<'a> {
    caller: Caller<'a>,
    address: u64,
    object: Object,
}

/// Where `GetTensorC` or `IterateAll` puts its blocks.
#[derive(Clone, Copy)]
struct Destination {
    /// In device memory, or that of a `LocalTensor`.
    address: u64,
    is_local: bool,
    is_sequential: bool,
    atomic: Option<ReduceOp>,
}

impl Destination {
    fn new(&[_, _, address, is_local, atomic, is_sequential, ..]: &Arguments) -> Judged<Self> {
        let atomic = match atomic {
            0 => None,
            1 => Some(ReduceOp::Sum),
            2 => Some(ReduceOp::Max),
            3 => Some(ReduceOp::Min),
            _ => return broken!(UnsupportedCall, "Matmul has an enAtomic of {atomic}, and takes 0 to 3"),
        };
        Ok(Self { address, is_local: is_local != 0, is_sequential: is_sequential != 0, atomic })
    }
}

pub(super) fn serve(caller: Caller, arguments: &Arguments) -> Judged<u64> {
    let (&[call, address, ..], kind) = (arguments, caller.core_id()?.kind);
    let call = intact(MatmulCall::from_raw(call))?;
    match call {
        MatmulCall::Serve => {
            // The server's first loads follow all that its AIC has stored.
            sync::order(caller, crate::local::Order::Drain)?;
            caller.ask(Request::Matmul(MatmulStep::Open));
            return Ok(caller.ask(Request::Matmul(MatmulStep::Serve)));
        }
        MatmulCall::Lacks => {
            let of_matmul = if arguments[2] == 0 { "" } else { "Matmul with " };
            return refused!("the model has no {of_matmul}{}", caller.c_text(address));
        }
        MatmulCall::Mmad | MatmulCall::Fixpipe => {
            match kind {
                CoreKind::Aic if call == MatmulCall::Mmad => direct::multiply(caller, address)?,
                CoreKind::Aic => direct::store(caller, address)?,
                CoreKind::Aiv => {}
            }
            sync::tell(caller);
            return Ok(0);
        }
        MatmulCall::Quit => return client::tie(caller, false).map(|()| caller.ask(Request::Matmul(MatmulStep::Quit))),
        _ if caller.is_on_stack(address, size_of::<Object>() as u64) => {}
        _ => access::store(caller, address, size_of::<Object>() as u64, 1)?,
    }
    let mut matmul = Matmul { caller, address, object: caller.read(address) };
    let answer = matmul.call(call, arguments, kind)?;
    caller.write(address, matmul.object);
    sync::tell(caller);
    Ok(answer)
}

impl Matmul<'_> {
    fn is_client(&self) -> bool {
        self.object.form.is_client != 0
    }

    /// A client keeps what is set until its next request.
    fn set(&mut self, change: impl FnOnce(&mut Setters)) {
        if self.is_client() {
            return change(&mut self.object.session.unsent);
        }
        let mut new = Setters { bias: self.object.set.bias, ..Setters::default() };
        change(&mut new);
        self.object.apply(new);
    }

    fn call(&mut self, call: MatmulCall, arguments: &Arguments, kind: CoreKind) -> Judged<u64> {
        let &[_, _, a, b, c, d, e, f, g, ..] = arguments;
        match call {
            MatmulCall::Construct => self.object.form = self.caller.read(a),
            MatmulCall::InitMatmul => (self.object.tiling, self.object.c_pitch) = (self.caller.read(a), 0),
            MatmulCall::SetTail => self.set(|set| (set.has_tail, set.tail) = (1, [a, b, c].map(|size| size as i32))),
            MatmulCall::SetTensor => {
                let side = usize::from(a != 0);
                self.set(|set| (set.operands[side], set.transposed[side]) = (b, c as u8));
            }
            MatmulCall::SetBias => self.set(|set| set.bias = a),
            MatmulCall::SetScale => self.set(|set| (set.scaling, set.scale) = (a as u8, b)),
            MatmulCall::SetWorkspace => self.object.session.workspace = a,
            MatmulCall::SetOrgShape => {
                self.set(|set| (set.has_shape, set.shape) = (1, [a, b, c, d, e].map(|size| size as i32)));
                if self.is_client() && kind == CoreKind::Aiv {
                    self.send_shape()?;
                }
            }
            // The vendor's classes do nothing on the other kind of core.
            _ if self.is_client() != (kind == CoreKind::Aiv) => {}
            MatmulCall::Register => self.register(a, b),
            MatmulCall::IterateOnce if self.is_client() => return self.request_block(a != 0, b != 0).map(u64::from),
            MatmulCall::IterateOnce => return self.iterate(b != 0).map(u64::from),
            MatmulCall::IterateAll if self.is_client() => {
                self.request_all(Destination::new(arguments)?, [e, f, g].map(|flag| flag != 0))?;
            }
            MatmulCall::IterateAll => self.iterate_all(Destination::new(arguments)?)?,
            MatmulCall::GetTensorC if self.is_client() => return self.fetch(Destination::new(arguments)?, e != 0),
            MatmulCall::GetTensorC => self.store(Destination::new(arguments)?, 0, true)?,
            MatmulCall::TakeSlot => return self.take_slot(),
            MatmulCall::WaitIterateAll => self.take_answer("WaitIterateAll")?,
            MatmulCall::End if self.is_client() => client::tie(self.caller, false)?,
            MatmulCall::End => {}
            MatmulCall::Serve | MatmulCall::Quit | MatmulCall::Lacks | MatmulCall::Mmad | MatmulCall::Fixpipe => {
                intact(None)?
            }
        }
        Ok(0)
    }
}
