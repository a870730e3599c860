//! What a vendor's driver must do.

use std::ffi::{CStr, c_int, c_uint, c_void};

use tercet_hal::driver::ForkGuard;
use tercet_triple::Backend;

use crate::{Call, Code, Parameters};

/// An address in a device's memory.
pub type Address = u64;

/// What the offset of a region must be a multiple of: the widest access that a kernel makes.
pub const OFFSET_ALIGN: usize = 16;

/// The alignment of every allocation.
pub(crate) const BASE_ALIGN: usize = 256;

/// A driver's context, module, function, stream or event, which any thread may use.
#[derive(Clone, Copy)]
pub struct Handle(*mut c_void);

impl Handle {
    /// Forgets the type of a driver's pointer.
    pub fn new<T>(raw: *mut T) -> Self {
        Self(raw.cast())
    }

    /// The driver's pointer.
    pub fn raw<T>(self) -> *mut T {
        self.0.cast()
    }
}

// SAFETY: the driver's functions are thread-safe, and a handle is only ever passed to them.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// The shape of one grid.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// The groups along each axis.
    pub groups: [c_uint; 3],
    /// The items in a group along each axis.
    pub group: [c_uint; 3],
    /// The size of each group's local memory.
    pub local_bytes: c_uint,
}

/// A loaded and initialised driver.
///
/// Every `unsafe` method but the first two requires that a context is current on the calling
/// thread, and that each handle and address is a live one of that context, of the kind that the
/// parameter's name says. Host memory that is lent to a copy stays valid until the copy is over.
///
/// # Safety
/// Each method does what it says, since memory is read, reused and freed on its word.
#[expect(clippy::missing_safety_doc, reason = "the trait states it once")]
pub unsafe trait Driver: Sync {
    /// The back end that it serves.
    fn backend(&self) -> Backend;
    /// The process that opened it.
    fn process(&self) -> &ForkGuard;
    /// The vendor's name for any code, and what follows from it.
    fn explain(&self, code: Code) -> String;
    /// Whether the code means that the context is lost, with all its work.
    fn is_sticky(&self, code: Code) -> bool;

    /// The primary context of a listed device.
    unsafe fn open_context(&'static self, device: c_int) -> Call<Handle>;
    /// Makes an opened context current on the calling thread.
    unsafe fn set_context(&'static self, context: Handle) -> Call;

    /// At least one byte of device memory, aligned to 256.
    unsafe fn allocate(&'static self, bytes: usize) -> Call<Address>;
    /// Frees an allocation that no command uses.
    unsafe fn free(&'static self, address: Address) -> Call;
    /// At least one byte of host memory, aligned to 8, that kernels can use in place.
    unsafe fn allocate_host(&'static self, bytes: usize) -> Call<*mut c_void>;
    /// The device's address of such memory.
    unsafe fn map_host(&'static self, host: *mut c_void) -> Call<Address>;
    /// Queues a copy to the device.
    unsafe fn upload(&'static self, to: Address, from: *const u8, len: usize, on: Handle) -> Call;
    /// Queues a copy to the host.
    unsafe fn download(&'static self, to: *mut u8, from: Address, len: usize, on: Handle) -> Call;
    /// Queues a copy between two device addresses, of memory of any kinds.
    unsafe fn copy(&'static self, to: Address, from: Address, len: usize, on: Handle) -> Call;

    /// Loads an image of the driver's format, which outlives the module. It may explain a failure
    /// in `log`.
    unsafe fn load_module(&'static self, code: &[u8], log: &mut String) -> Call<Handle>;
    /// Unloads a module, none of whose kernels is queued.
    unsafe fn unload_module(&'static self, module: Handle) -> Call;
    /// Finds a kernel.
    unsafe fn function(&'static self, module: Handle, name: &CStr) -> Call<Handle>;
    /// The most items in a group of this kernel.
    unsafe fn most_items(&'static self, function: Handle) -> Call<c_int>;
    /// The size of group, up to `most`, with which the most items of this kernel run at once.
    unsafe fn fullest_group(&'static self, _function: Handle, most: c_int) -> Call<c_int> {
        Ok(most)
    }
    /// Lets a kernel with no static local memory have more than
    /// [`Hardware::local_bytes`](crate::Hardware::local_bytes), if the driver must be told.
    unsafe fn allow_local_bytes(&'static self, _function: Handle, _bytes: c_int) -> Call {
        Ok(())
    }
    /// Queues a grid. The parameters are the kernel's, and are copied before it returns.
    unsafe fn launch(
        &'static self,
        function: Handle,
        geometry: Geometry,
        parameters: &mut Parameters,
        on: Handle,
    ) -> Call;

    /// A stream that does not wait for the default one.
    unsafe fn create_stream(&'static self) -> Call<Handle>;
    /// Destroys a stream. Events that were recorded on it stay valid.
    unsafe fn destroy_stream(&'static self, stream: Handle) -> Call;
    /// Blocks until a stream is empty.
    unsafe fn wait_for_stream(&'static self, stream: Handle) -> Call;
    /// Holds a stream's later commands back until the event's latest recording has happened.
    unsafe fn hold_stream(&'static self, stream: Handle, event: Handle) -> Call;

    /// An event that keeps no time.
    unsafe fn create_event(&'static self) -> Call<Handle>;
    /// Moves an event to the end of a stream.
    unsafe fn record_event(&'static self, event: Handle, on: Handle) -> Call;
    /// Fails with code 600 if the event is yet to happen.
    unsafe fn query_event(&'static self, event: Handle) -> Call;
    /// Blocks until the event has happened.
    unsafe fn wait_for_event(&'static self, event: Handle) -> Call;
}
