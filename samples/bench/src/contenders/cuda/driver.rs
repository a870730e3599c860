//! The few functions of NVIDIA's driver that a raw launch needs.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::fmt;

use libloading::Library;

pub type Handle = *mut c_void;
pub type Address = u64;

#[derive(Debug)]
pub struct Failure {
    call: &'static str,
    pub code: c_uint,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} gave error {}", self.call, self.code)
    }
}

impl std::error::Error for Failure {}

macro_rules! functions {
    ($($method:ident = $symbol:ident($($arg:ident: $type:ty),*);)*) => {
        pub struct Driver {
            $($method: unsafe extern "C" fn($($type),*) -> c_uint,)*
            _library: Library,
        }

        impl Driver {
            pub fn open() -> Result<Self, libloading::Error> {
                // SAFETY: its initialisers have no precondition, and each field has its symbol's type.
                unsafe {
                    let library = Library::new("libcuda.so.1")?;
                    Ok(Self { $($method: *library.get(stringify!($symbol))?,)* _library: library })
                }
            }

            $(
                /// # Safety
                /// As for the driver's function.
                #[allow(clippy::too_many_arguments)]
                pub unsafe fn $method(&self, $($arg: $type),*) -> Result<(), Failure> {
                    // SAFETY: the caller keeps the function's contract.
                    match unsafe { (self.$method)($($arg),*) } {
                        0 => Ok(()),
                        code => Err(Failure { call: stringify!($symbol), code }),
                    }
                }
            )*
        }
    };
}

functions! {
    init = cuInit(flags: c_uint);
    device = cuDeviceGet(device: *mut c_int, ordinal: c_int);
    attribute = cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: c_int);
    retain_context = cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    set_context = cuCtxSetCurrent(context: Handle);
    allocate = cuMemAlloc_v2(address: *mut Address, bytes: usize);
    free = cuMemFree_v2(address: Address);
    upload = cuMemcpyHtoDAsync_v2(to: Address, from: *const u8, len: usize, stream: Handle);
    download = cuMemcpyDtoHAsync_v2(to: *mut u8, from: Address, len: usize, stream: Handle);
    load_module = cuModuleLoadDataEx(
        module: *mut Handle, image: *const u8, count: c_uint, options: Handle, values: Handle);
    function = cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    create_stream = cuStreamCreate(stream: *mut Handle, flags: c_uint);
    wait = cuStreamSynchronize(stream: Handle);
    launch = cuLaunchKernel(
        function: Handle, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: Handle, parameters: *const *const c_void, extra: Handle);
}
