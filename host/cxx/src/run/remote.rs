//! A host function that runs in another process: that of `python/hccl_sched/_host.py`.
//!
//! The C++ host function is then a loop that asks for the next step, and takes it on a line that `#line` has named
//! after the Python source. Standard input is the socket. A question is the rank, whether this is its first of an
//! execution, and a length, as three `u64`, and then the bytes that the step before has read. An answer is a line of
//! JSON, and then the bytes to write.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use hccl_sched_core::Rule;
use hccl_sched_sim::guest::{Pieces, Request};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::actor::Caller;
use super::{access, groups, operator};
use crate::Error;
use crate::fault::{Judged, intact, refused};
use crate::operator::{ElementType, Tensor, Value};

/// What a byte that nobody has written reads as. It makes a NaN of each float, so no golden agrees by chance.
const UNWRITTEN: u8 = 0xff;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Allocate {
        tensor: u64,
        name: String,
        element: ElementType,
        format: u32,
        shape: Vec<i64>,
        storage_shape: Vec<i64>,
    },
    Write(u64),
    Read(u64),
    /// Reads a tensor that the function has returned, so that no verdict goes by its values.
    Output(u64),
    Run {
        operator: String,
        tensors: Vec<(String, Vec<u64>)>,
        attributes: Vec<(String, Value)>,
    },
    Group {
        name: String,
        members: Vec<u32>,
    },
    Barrier,
    /// An assertion has failed.
    Fail(String),
    /// Any other exception.
    Stop(String),
}

#[derive(Deserialize)]
struct Answer {
    /// 0 when the function has returned.
    line: u64,
    step: Option<Step>,
    bytes: u64,
}

/// One rank's part, in one execution.
#[derive(Default)]
pub(super) struct Remote {
    tensors: FxHashMap<u64, Tensor>,
    step: Option<Step>,
    /// What that step writes, and afterwards what it has read.
    bytes: Vec<u8>,
}

fn exchange(rank: u32, is_first: bool, read: &[u8]) -> io::Result<(Answer, Vec<u8>)> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    socket.write_all(&[rank.into(), is_first.into(), read.len() as u64].map(u64::to_le_bytes).concat())?;
    socket.write_all(read)?;
    let (mut socket, mut line, mut bytes) = (BufReader::new(socket), String::new(), Vec::new());
    socket.read_line(&mut line)?;
    let answer: Answer = serde_json::from_str(&line)?;
    socket.take(answer.bytes).read_to_end(&mut bytes)?;
    Ok((answer, bytes))
}

/// Answers the line of the next step.
pub(super) fn next_step(caller: Caller) -> Judged<u64> {
    let (program, rank) = (caller.program(), caller.me().rank);
    // The loop's state lies in the other process, so the engine must not take two laps for the same.
    caller.actor.outside_stores.set(caller.actor.outside_stores.get() + 1);
    let remote = program.hosts.borrow_mut().remotes.remove(&rank);
    let (answer, bytes) = operator::aside(caller, || {
        (program.operators.observer)(true);
        let answer = exchange(rank, remote.is_none(), remote.as_ref().map_or(&[], |remote| &remote.bytes));
        (program.operators.observer)(false);
        answer.map_err(|cause| {
            Error::Refused(format!("the host function runs in Python, which does not answer: {cause}"))
        })
    })?;
    program.hosts.borrow_mut().remotes.insert(rank, Remote { step: answer.step, bytes, ..remote.unwrap_or_default() });
    Ok(answer.line)
}

pub(super) fn take_step(caller: Caller) -> Judged<u64> {
    let (hosts, rank) = (&caller.program().hosts, caller.me().rank);
    let Remote { mut tensors, step, bytes } = intact(hosts.borrow_mut().remotes.remove(&rank))?;
    let find = |number: &u64| intact(tensors.get(number).cloned());
    let mut read = Vec::new();
    match intact(step)? {
        Step::Allocate { tensor: number, name, element, format, shape, storage_shape } => {
            let mut tensor = operator::shaped(&name, element, format, shape, storage_shape)?;
            tensor.address = caller.ask(Request::Alloc { name: &name, bytes: tensor.bytes });
            tensors.insert(number, tensor);
        }
        Step::Write(number) => {
            let tensor = intact(Some(find(&number)?).filter(|tensor| tensor.bytes == bytes.len() as u64))?;
            access::store(caller, tensor.address, tensor.bytes, 1)?;
            caller.copy(tensor.address, bytes.as_ptr() as u64, tensor.bytes);
        }
        Step::Read(number) => read = copy_of(caller, &find(&number)?, true),
        Step::Output(number) => read = copy_of(caller, &find(&number)?, false),
        Step::Run { operator, tensors: given, attributes } => {
            let argument =
                |(name, numbers): (String, Vec<u64>)| Ok((name, numbers.iter().map(find).collect::<Judged<_>>()?));
            let given = given.into_iter().map(argument).collect::<Judged<Vec<_>>>()?;
            operator::call(caller, &operator, &given, &attributes, 0)?;
        }
        Step::Group { name, members } => groups::declare(caller, &name, members)?,
        Step::Barrier => _ = caller.ask(Request::Barrier),
        // The execution ends, so that the other ranks do not seem to hang for want of this one.
        Step::Fail(message) => {
            caller.report(Rule::ExpectationFailed, &message);
            return refused!("{message}");
        }
        Step::Stop(message) => return refused!("{message}"),
    }
    hosts.borrow_mut().remotes.insert(rank, Remote { tensors, step: None, bytes: read });
    Ok(0)
}

/// Operators leave the unused rows of their outputs unwritten, so this is a copy and not a use of the values.
/// But a function that `goes_on` may go by them, which proves nothing if they stand for a product that was skipped.
fn copy_of(caller: Caller, &Tensor { address: device, bytes, .. }: &Tensor, goes_on: bool) -> Vec<u8> {
    let (mut values, mut written) = (vec![0; bytes as usize], vec![0; bytes as usize]);
    let (local, defined) = (values.as_mut_ptr(), written.as_mut_ptr());
    caller.ask(Request::CopyIn(Pieces {
        device,
        device_pitch: 0,
        local,
        defined,
        local_pitch: 0,
        bytes,
        count: 1,
        issue: None,
    }));
    if goes_on && caller.me().skip_products && written.contains(&0) {
        caller.ask(Request::Unknown);
    }
    values.iter_mut().zip(written).filter(|(_, written)| *written == 0).for_each(|(value, _)| *value = UNWRITTEN);
    values
}
