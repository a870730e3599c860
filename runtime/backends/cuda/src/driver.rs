//! The driver's functions, looked up once.
//!
//! cudarc gives the types and finds the library. Its own wrappers are not called: they panic on a
//! missing symbol, and return a closed enum that a newer driver's codes do not fit.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use cudarc::driver::sys;
use tercet_hal::driver::ForkGuard;
use tercet_hal::{Error, Result};
use tercet_triple::Backend;

use crate::error::{Code, Failure};

pub(crate) use sys::{
    CU_MEMHOSTALLOC_DEVICEMAP as HOST_MEMORY_MAPPED, CUcontext as RawContext,
    CUdevice as RawDevice, CUdeviceptr as Address, CUevent as RawEvent, CUfunction as RawFunction,
    CUjit_option as JitOption, CUmodule as RawModule, CUstream as RawStream,
};

pub(crate) const EVENT_WITHOUT_TIMING: c_uint = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as _;
pub(crate) const STREAM_NON_BLOCKING: c_uint = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as _;
pub(crate) const KERNEL_GROUP_ITEMS: sys::CUfunction_attribute =
    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
pub(crate) const KERNEL_LOCAL_BYTES: sys::CUfunction_attribute =
    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
/// The options that take a buffer for the compiler's errors, and its size.
pub(crate) const ERROR_LOG_OPTIONS: [JitOption; 2] = [
    JitOption::CU_JIT_ERROR_LOG_BUFFER,
    JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
];
/// The alignment of every allocation.
pub(crate) const BASE_ALIGN: usize = 256;

pub(crate) static PROCESS: ForkGuard = ForkGuard::new(Backend::Cuda);

macro_rules! functions {
    ($($method:ident = $symbol:ident($($arg:ident: $type:ty),*);)*) => {
        /// A loaded driver.
        pub(crate) struct Driver {
            pub(crate) backend: Backend,
            pub(crate) process: &'static ForkGuard,
            error_name: unsafe extern "C" fn(Code, *mut *const c_char) -> Code,
            $($method: unsafe extern "C" fn($($type),*) -> Code,)*
        }

        // Each signature is checked against the one that cudarc generated from `cuda.h`.
        $(const _: unsafe fn($($type),*) -> sys::CUresult = sys::$symbol;)*

        impl Driver {
            fn look_up() -> Result<Self> {
                // SAFETY: each field has its symbol's signature, with an integer for the enum.
                unsafe {
                    Ok(Self {
                        backend: Backend::Cuda,
                        process: &PROCESS,
                        error_name: symbol("cuGetErrorName")?,
                        $($method: symbol(stringify!($symbol))?,)*
                    })
                }
            }

            $(
                /// # Safety
                /// As for the driver's function.
                #[allow(clippy::too_many_arguments)]
                pub(crate) unsafe fn $method(
                    &'static self,
                    $($arg: $type),*
                ) -> Result<(), Failure> {
                    // SAFETY: the caller keeps the function's contract.
                    let code = unsafe { (self.$method)($($arg),*) };
                    Failure::check(self, stringify!($symbol), code)
                }
            )*
        }
    };
}

functions! {
    init = cuInit(flags: c_uint);
    version = cuDriverGetVersion(version: *mut c_int);
    device_count = cuDeviceGetCount(count: *mut c_int);
    device = cuDeviceGet(device: *mut RawDevice, ordinal: c_int);
    device_name = cuDeviceGetName(name: *mut c_char, len: c_int, device: RawDevice);
    device_attribute = cuDeviceGetAttribute(
        value: *mut c_int, attribute: sys::CUdevice_attribute, device: RawDevice);
    retain_context = cuDevicePrimaryCtxRetain(context: *mut RawContext, device: RawDevice);
    set_context = cuCtxSetCurrent(context: RawContext);
    allocate = cuMemAlloc_v2(address: *mut Address, bytes: usize);
    free = cuMemFree_v2(address: Address);
    allocate_host = cuMemHostAlloc(host: *mut *mut c_void, bytes: usize, flags: c_uint);
    map_host = cuMemHostGetDevicePointer_v2(
        address: *mut Address, host: *mut c_void, flags: c_uint);
    upload = cuMemcpyHtoDAsync_v2(to: Address, from: *const c_void, len: usize, on: RawStream);
    download = cuMemcpyDtoHAsync_v2(to: *mut c_void, from: Address, len: usize, on: RawStream);
    load_module = cuModuleLoadDataEx(
        module: *mut RawModule, image: *const c_void,
        count: c_uint, options: *mut JitOption, values: *mut *mut c_void);
    unload_module = cuModuleUnload(module: RawModule);
    function = cuModuleGetFunction(
        function: *mut RawFunction, module: RawModule, name: *const c_char);
    function_attribute = cuFuncGetAttribute(
        value: *mut c_int, attribute: sys::CUfunction_attribute, function: RawFunction);
    set_function_attribute = cuFuncSetAttribute(
        function: RawFunction, attribute: sys::CUfunction_attribute, value: c_int);
    launch = cuLaunchKernel(
        function: RawFunction,
        groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
        group_x: c_uint, group_y: c_uint, group_z: c_uint,
        shared_bytes: c_uint, on: RawStream, params: *mut *mut c_void, extra: *mut *mut c_void);
    create_stream = cuStreamCreate(stream: *mut RawStream, flags: c_uint);
    destroy_stream = cuStreamDestroy_v2(stream: RawStream);
    wait_for_stream = cuStreamSynchronize(stream: RawStream);
    hold_stream = cuStreamWaitEvent(stream: RawStream, until: RawEvent, flags: c_uint);
    create_event = cuEventCreate(event: *mut RawEvent, flags: c_uint);
    record_event = cuEventRecord(event: RawEvent, on: RawStream);
    query_event = cuEventQuery(event: RawEvent);
    wait_for_event = cuEventSynchronize(event: RawEvent);
}

impl Driver {
    /// Loads and initialises the driver, for the rest of the process's life.
    pub(crate) fn open() -> Result<&'static Self> {
        // SAFETY: the library's initialisers have no precondition.
        if !unsafe { sys::is_culib_present() } {
            return Err(no_driver("libcuda was not found; install NVIDIA's driver"));
        }
        let driver: &'static Self = Box::leak(Box::new(Self::look_up()?));
        // SAFETY: the flags must be 0.
        unsafe { driver.init(0) }.map_err(no_driver)?;
        Ok(driver)
    }

    /// The driver's name for an error code.
    pub(crate) fn error_name(&self, code: Code) -> Option<String> {
        let mut name = ptr::null();
        // SAFETY: the function takes any code, and gives a static string or null.
        unsafe {
            (self.error_name)(code, &mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }
}

/// # Safety
/// The library is present, and `F` is the type of the function called `name`.
unsafe fn symbol<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller's promise. cudarc never unloads the library.
    match unsafe { sys::culib().get::<F>(name.as_bytes()) } {
        Ok(function) => Ok(*function),
        Err(_) => Err(no_driver(format_args!(
            "libcuda has no `{name}`; update NVIDIA's driver"
        ))),
    }
}

pub(crate) fn no_driver(reason: impl ToString) -> Error {
    Error::NoDriver {
        backend: Backend::Cuda,
        reason: reason.to_string(),
    }
}
