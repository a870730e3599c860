//! The driver's functions, looked up once.
//!
//! cudarc gives the types and finds the library. Its own wrappers are not called: they panic on a
//! missing symbol, and return a closed enum that a newer driver's codes do not fit.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use cudarc::driver::sys;
use tercet_cuda_like::{Call, Code, Failure};
use tercet_hal::driver::ForkGuard;
use tercet_hal::{Error, Result};
use tercet_triple::Backend;

use sys::{
    CUcontext as RawContext, CUdevice as RawDevice, CUdeviceptr as Address, CUevent as RawEvent,
    CUfunction as RawFunction, CUjit_option as JitOption, CUmodule as RawModule,
    CUstream as RawStream,
};

pub(crate) static PROCESS: ForkGuard = ForkGuard::new(Backend::Cuda);

macro_rules! functions {
    ($($symbol:ident($($arg:ident: $type:ty),*);)*) => {
        /// A loaded driver.
        #[allow(non_snake_case)]
        pub(crate) struct Cuda {
            error_name: unsafe extern "C" fn(Code, *mut *const c_char) -> Code,
            $($symbol: unsafe extern "C" fn($($type),*) -> Code,)*
        }

        // Each signature is checked against the one that cudarc generated from `cuda.h`.
        $(const _: unsafe fn($($type),*) -> sys::CUresult = sys::$symbol;)*

        impl Cuda {
            fn look_up() -> Result<Self> {
                // SAFETY: each field has its symbol's signature, with an integer for the enum.
                unsafe {
                    Ok(Self {
                        error_name: symbol("cuGetErrorName")?,
                        $($symbol: symbol(stringify!($symbol))?,)*
                    })
                }
            }

            $(
                /// # Safety
                /// As for the driver's function.
                #[allow(non_snake_case, clippy::too_many_arguments)]
                pub(crate) unsafe fn $symbol(
                    &'static self,
                    $($arg: $type),*
                ) -> Call {
                    // SAFETY: the caller keeps the function's contract.
                    let code = unsafe { (self.$symbol)($($arg),*) };
                    Failure::check(self, stringify!($symbol), code)
                }
            )*
        }
    };
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut RawDevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: RawDevice);
    cuDeviceGetAttribute(
        value: *mut c_int, attribute: sys::CUdevice_attribute, device: RawDevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: RawDevice);
    cuDevicePrimaryCtxRetain(context: *mut RawContext, device: RawDevice);
    cuCtxSetCurrent(context: RawContext);
    cuMemAlloc_v2(address: *mut Address, bytes: usize);
    cuMemFree_v2(address: Address);
    cuMemHostAlloc(host: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemHostGetDevicePointer_v2(
        address: *mut Address, host: *mut c_void, flags: c_uint);
    cuMemcpyHtoDAsync_v2(to: Address, from: *const c_void, len: usize, on: RawStream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: Address, len: usize, on: RawStream);
    cuMemcpyAsync(to: Address, from: Address, len: usize, on: RawStream);
    cuModuleLoadDataEx(
        module: *mut RawModule, image: *const c_void,
        count: c_uint, options: *mut JitOption, values: *mut *mut c_void);
    cuModuleUnload(module: RawModule);
    cuModuleGetFunction(
        function: *mut RawFunction, module: RawModule, name: *const c_char);
    cuFuncGetAttribute(
        value: *mut c_int, attribute: sys::CUfunction_attribute, function: RawFunction);
    cuFuncSetAttribute(
        function: RawFunction, attribute: sys::CUfunction_attribute, value: c_int);
    cuOccupancyMaxPotentialBlockSize(
        groups: *mut c_int, items: *mut c_int, function: RawFunction,
        shared_for: sys::CUoccupancyB2DSize, shared_bytes: usize, most: c_int);
    cuLaunchKernel(
        function: RawFunction,
        groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
        group_x: c_uint, group_y: c_uint, group_z: c_uint,
        shared_bytes: c_uint, on: RawStream, params: *mut *mut c_void, extra: *mut *mut c_void);
    cuStreamCreate(stream: *mut RawStream, flags: c_uint);
    cuStreamDestroy_v2(stream: RawStream);
    cuStreamSynchronize(stream: RawStream);
    cuStreamWaitEvent(stream: RawStream, until: RawEvent, flags: c_uint);
    cuEventCreate(event: *mut RawEvent, flags: c_uint);
    cuEventRecord(event: RawEvent, on: RawStream);
    cuEventQuery(event: RawEvent);
    cuEventSynchronize(event: RawEvent);
}

impl Cuda {
    /// Loads and initialises the driver, for the rest of the process's life.
    pub(crate) fn open() -> Result<&'static Self> {
        // SAFETY: the library's initialisers have no precondition.
        if !unsafe { sys::is_culib_present() } {
            return Err(no_driver("libcuda was not found; install NVIDIA's driver"));
        }
        let driver: &'static Self = Box::leak(Box::new(Self::look_up()?));
        // SAFETY: the flags must be 0.
        unsafe { driver.cuInit(0) }.map_err(no_driver)?;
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
