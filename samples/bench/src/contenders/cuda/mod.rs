//! CUDA C, compiled by nvcc and launched through the driver's own calls.

mod driver;

use std::ffi::{CString, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::rc::Rc;
use std::{fs, ptr};

use anyhow::{Context as _, Result};

use super::{Contender, Peer, repeat};
use crate::array::Array;
use crate::plans::{FloatMode, Plan};
use crate::problem::{Pass, Problem};
use crate::tools::{Tool, source_file};
use driver::{Address, Driver, Failure, Handle};

const CAPABILITY_MAJOR: c_uint = 75;
const CAPABILITY_MINOR: c_uint = 76;
const STREAM_NON_BLOCKING: c_uint = 1;
const PTX_TOO_NEW: c_uint = 222;

/// Compiles a plan's CUDA C to `ptx` or `cubin`, for a processor such as `sm_90`.
pub fn compile(nvcc: &Tool, plan: &Plan, processor: &str, form: &str) -> Result<PathBuf> {
    let floats: &[&str] = match plan.mode {
        FloatMode::Exact => &["--fmad=false"],
        FloatMode::Contract => &[],
        FloatMode::Fast => &["--use_fast_math", "-DFAST_MATH"],
    };
    let options = ["-std=c++17", &format!("-{form}"), "-arch", processor];
    nvcc.compile(
        &source_file(plan.sources()?.cuda, "cu")?,
        &[&options, floats].concat(),
        form,
    )
}

pub struct CudaC {
    nvcc: Tool,
    processor: String,
    stream: Rc<Stream>,
}

/// It lives as long as the process, as do the modules.
struct Stream {
    driver: Driver,
    context: Handle,
    raw: Handle,
}

impl Stream {
    fn enter(&self) -> Result<&Driver, Failure> {
        // SAFETY: the context is never released.
        unsafe { self.driver.set_context(self.context) }.map(|()| &self.driver)
    }
}

impl CudaC {
    pub fn on(device: &tercet::Device) -> Result<Self> {
        let nvcc = Tool::find("cuda", "nvcc")?;
        let name = device.to_string();
        let ordinal = name
            .split_once(':')
            .context("the device has no index")?
            .1
            .parse()?;
        let driver = Driver::open()?;
        let ([mut id, mut major, mut minor], [mut context, mut raw]) =
            ([0; 3], [ptr::null_mut(); 2]);
        // SAFETY: each call writes one value, and takes only what those before it gave.
        unsafe {
            driver.init(0)?;
            driver.device(&mut id, ordinal)?;
            driver.attribute(&mut major, CAPABILITY_MAJOR, id)?;
            driver.attribute(&mut minor, CAPABILITY_MINOR, id)?;
            driver.retain_context(&mut context, id)?;
            driver.set_context(context)?;
            driver.create_stream(&mut raw, STREAM_NON_BLOCKING)?;
        }
        let stream = Rc::new(Stream {
            driver,
            context,
            raw,
        });
        Ok(Self {
            nvcc,
            processor: format!("sm_{major}{minor}"),
            stream,
        })
    }

    fn load(&self, plan: &Plan, form: &str) -> Result<Handle> {
        let mut image = fs::read(compile(&self.nvcc, plan, &self.processor, form)?)?;
        image.push(0);
        let (driver, mut module, none) = (self.stream.enter()?, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the image is whole, and text ends in a zero.
        match unsafe { driver.load_module(&mut module, image.as_ptr(), 0, none, none) } {
            Err(Failure {
                code: PTX_TOO_NEW, ..
            }) if form == "ptx" => self.load(plan, "cubin"),
            result => Ok(result.map(|()| module)?),
        }
    }
}

impl Peer for CudaC {
    fn about(&self) -> String {
        format!("{}, for {}", self.nvcc.version, self.processor)
    }

    fn enter(&self, plan: &Plan, problem: &Problem) -> Result<Box<dyn Contender>> {
        // PTX, so that the driver's compiler finishes the work, as it does for Tercet.
        let (module, driver) = (self.load(plan, "ptx")?, self.stream.enter()?);
        let mut launches = Launches {
            stream: Rc::clone(&self.stream),
            passes: Vec::new(),
            addresses: Vec::new(),
            n: problem.n.try_into()?,
            output: (problem.inputs.len(), problem.expected.bytes().len()),
        };
        for &pass in &problem.passes {
            let (name, mut function) = (CString::new(pass.entry)?, ptr::null_mut());
            // SAFETY: the module is loaded, and the call writes one handle.
            unsafe { driver.function(&mut function, module, name.as_ptr()) }?;
            launches.passes.push((function, pass));
        }
        for array in problem.arrays() {
            let (bytes, mut address) = (array.bytes(), 0);
            // SAFETY: the copy fits the allocation, and is over before the array is dropped.
            unsafe {
                driver.allocate(&mut address, bytes.len())?;
                launches.addresses.push(address);
                driver.upload(address, bytes.as_ptr(), bytes.len(), self.stream.raw)?;
                driver.wait(self.stream.raw)?;
            }
        }
        Ok(Box::new(launches))
    }
}

struct Launches {
    stream: Rc<Stream>,
    passes: Vec<(Handle, Pass)>,
    addresses: Vec<Address>,
    n: c_int,
    /// Its place among the addresses, and its bytes.
    output: (usize, usize),
}

impl Contender for Launches {
    fn time(&mut self, calls: u64) -> Result<f64> {
        let (driver, stream) = (self.stream.enter()?, self.stream.raw);
        let arrays = self
            .addresses
            .iter()
            .map(|argument| ptr::from_ref(argument).cast::<c_void>());
        let parameters = Vec::from_iter(arrays.chain([ptr::from_ref(&self.n).cast()]));
        repeat(calls, || {
            for &(function, Pass { items, group, .. }) in &self.passes {
                let [x, y, z] = [0, 1, 2].map(|axis| (items[axis] / group[axis]) as c_uint);
                let ([w, h, d], extra) = (group.map(|size| size as c_uint), ptr::null_mut());
                // SAFETY: each of a plan's kernels takes its problem's arrays and `n`, and the plan
                // gives the range that fits them.
                unsafe {
                    driver.launch(
                        function,
                        x,
                        y,
                        z,
                        w,
                        h,
                        d,
                        0,
                        stream,
                        parameters.as_ptr(),
                        extra,
                    )
                }?;
            }
            // SAFETY: the stream is never destroyed.
            Ok(unsafe { driver.wait(stream) }?)
        })
    }

    fn output(&mut self) -> Result<Array> {
        let ((place, len), driver) = (self.output, self.stream.enter()?);
        let mut array = Array::poisoned(len);
        let to = array.get_mut::<u8>().as_mut_ptr();
        // SAFETY: both sides have `len` bytes, and the copy is over before the array is used.
        unsafe {
            driver.download(to, self.addresses[place], len, self.stream.raw)?;
            driver.wait(self.stream.raw)?;
        }
        Ok(array)
    }
}

impl Drop for Launches {
    fn drop(&mut self) {
        let Ok(driver) = self.stream.enter() else {
            return;
        };
        for &address in &self.addresses {
            // SAFETY: it is freed once, after all work on it. A failure only leaks it.
            let _ = unsafe {
                driver
                    .wait(self.stream.raw)
                    .and_then(|()| driver.free(address))
            };
        }
    }
}
