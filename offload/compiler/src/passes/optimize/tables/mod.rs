//! Takes the locks off a CPU's updates of atomic buffers.
//!
//! No other task uses a buffer that a launch writes, and no two parameters share one. So if a kernel
//! never reads a buffer, nothing can tell when its updates take effect. Each thread may then work in
//! a copy, which the runtime merges, and an update of one fixed element may wait in a register.
//!
//! The host can watch a `Usm`. The runtime then makes no copies, and a kernel that may be waiting for
//! the host's answer keeps nothing in registers.
//!
//! | file | job |
//! |---|---|
//! | `find` | proves which buffers are only updated, and marks their updates |
//! | `promote` | accumulates the updates of a fixed element in a variable |
//! | `unlock` | adds the version of the entry point that has no locks |

mod find;
mod promote;
mod unlock;

pub(crate) use find::find_tables;
pub(crate) use unlock::unlock_tables;
