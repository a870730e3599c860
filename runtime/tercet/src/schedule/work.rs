//! What a task does, and all that it keeps alive meanwhile.

use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use tercet_bundle::status;
use tercet_hal::{self as hal, Fence, Group, HostMemory, MemoryKind, Region};

use super::guard::{Guard, Taint};
use super::sync::lock;
use super::{Access, Dependency, lane};
use crate::device::{Block, LoadedKernel, StatusTable};
use crate::range::Geometry;
use crate::storage::{Place, Storage};
use crate::{Device, Error, Result};

pub(crate) struct Work {
    pub(super) command: Command,
    pub(super) bindings: Vec<Binding>,
    pub(super) dependencies: Vec<Dependency>,
    /// What a kernel is given for each binding, on a device with memory of its own.
    pub(super) regions: Vec<Option<Region>>,
    /// The device's status table, if this is a launch and the device has one.
    statuses: Option<&'static StatusTable>,
    /// The poison guard, which is set when the work is prepared.
    pub(super) guard: Guard,
    /// The fences of all but the last of its commands.
    pub(super) steps: Vec<Box<dyn Fence>>,
    /// Why the work has no fence, unless an inherited failure explains that.
    pub(super) error: Option<Error>,
    /// When the driver was given the work, if there is a trace.
    pub(super) enqueued_at: Option<Duration>,
}

pub(crate) enum Command {
    Launch(Launch),
    /// A copy from the first binding to the second.
    Copy,
    /// A marker, which only transfers the bindings to the device.
    Mark,
    /// A host task, with the user's code until it has run.
    Host(Option<Box<dyn FnOnce() + Send>>),
    /// The commands that the user's code adds to the native stream.
    Native,
}

impl Command {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Launch(launch) => &launch.kernel.name,
            Self::Copy => "copy",
            Self::Mark => "mark",
            Self::Host(_) => "host task",
            Self::Native => "native",
        }
    }
}

pub(crate) struct Launch {
    pub(crate) kernel: &'static LoadedKernel,
    pub(crate) args: HostMemory,
    pub(crate) geometry: Geometry,
    pub(crate) group: Option<Group>,
    /// The arguments hold its address.
    pub(crate) _chunk_totals: crate::view::reduce::chunks::ChunkTotals,
}

impl Launch {
    /// What the device is given, but for buffers of its own and a guard.
    #[inline]
    pub(super) fn to_hal(&self, bindings: &[Binding]) -> hal::Launch<'_> {
        let args = &self.args;
        hal::Launch {
            kernel: &*self.kernel.hal,
            // SAFETY: the block has this many bytes, and any bytes are `MaybeUninit`.
            args: unsafe { slice::from_raw_parts(args.address().cast(), args.layout().size()) },
            buffers: &[],
            extent: self.geometry.units(),
            group: self.group,
            guard: None,
            may_wait_for_host: (bindings.iter())
                .any(|binding| binding.is_shared && binding.storage.is_fixed()),
        }
    }
}

/// One range of a buffer that a command uses.
pub struct Binding {
    pub(crate) storage: Arc<Storage>,
    pub(crate) range: Range<usize>,
    pub(crate) access: Access,
    /// Whether the kernel may update it atomically.
    pub(crate) is_shared: bool,
    /// The value that stands for the buffer in a kernel's argument block.
    pub(crate) slot: usize,
    /// Whether the kernel can access the buffer. If not, it leaves the copies as they are, but
    /// still counts as a writer, so that a panic poisons the buffer.
    pub(super) is_reached: bool,
    /// A temporary block that the kernel is given instead, if the range is misaligned for the
    /// device, or is in memory where its atomics would be lost.
    pub(super) staging: Option<Box<Block>>,
}

impl Binding {
    #[inline]
    pub(crate) fn new(storage: &Arc<Storage>, range: Range<usize>, access: Access) -> Self {
        Self {
            storage: Arc::clone(storage),
            range,
            access,
            is_shared: false,
            slot: 0,
            is_reached: true,
            staging: None,
        }
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.storage.bytes(&self.range)
    }

    /// The allocation that `place` uses for the range.
    pub(super) fn memory(&self, place: Place<'_>) -> Result<Arc<dyn hal::Memory>> {
        self.storage.memory(place, &self.range)
    }

    pub(super) fn is_read(&self) -> bool {
        self.is_reached && self.access != Access::Overwrite
    }

    pub(super) fn is_written(&self) -> bool {
        self.is_reached && self.access != Access::Read
    }

    fn region(&mut self, device: &Device) -> Result<Region> {
        let (mut memory, bytes) = (self.memory(Some(device))?, self.bytes());
        let (mut offset, len) = (if bytes.is_empty() { 0 } else { bytes.start }, bytes.len());
        let loses_atomics = self.is_shared
            && len > 0
            && self.storage.may_be_off_device()
            && !device.hal().has_host_atomics();
        if loses_atomics || !offset.is_multiple_of(device.part_alignment()) {
            let block =
                device.allocate(self.storage.layout_of(&self.range)?, MemoryKind::Device)?;
            (memory, offset) = (Arc::clone(self.staging.insert(Box::new(block)).memory()), 0);
        }
        Ok(Region {
            memory,
            offset,
            len,
        })
    }
}

impl Work {
    /// Finds the command's dependencies, and allocates all that it needs on `device`.
    ///
    /// # Safety
    /// The command is made for these bindings and this device. Each range is borrowed as its access
    /// demands until the work has been submitted.
    pub(crate) unsafe fn new(
        device: &Device,
        command: Command,
        bindings: Vec<Binding>,
        mut dependencies: Vec<Dependency>,
    ) -> Result<Box<Self>> {
        for binding in &bindings {
            lock(&binding.storage.users).conflicts(
                &binding.range,
                binding.access,
                &mut dependencies,
            );
        }
        let mut work = Self::boxed(command, bindings, dependencies);
        let Command::Launch(launch) = &work.command else {
            let place = work.place(device);
            (work.bindings.iter()).try_for_each(|binding| binding.memory(place).map(drop))?;
            return Ok(work);
        };
        if launch.geometry.extent.contains(&0) {
            // An empty launch changes no buffer, so later tasks still depend on the earlier ones.
            (work.command, work.bindings) = (Command::Mark, Vec::new());
            return Ok(work);
        }
        work.statuses = device.status_table(launch.kernel.may_panic())?;
        if work.statuses.is_some_and(StatusTable::is_full) {
            lane::retire(device);
        }
        for binding in &mut work.bindings {
            // SAFETY: the arguments are the kernel's.
            let is_used = unsafe { launch.kernel.uses(&launch.args, binding.slot) };
            binding.is_reached = is_used || binding.access == Access::Overwrite;
            if !device.uses_host_memory() {
                (work.regions).push(
                    binding
                        .is_reached
                        .then(|| binding.region(device))
                        .transpose()?,
                );
            }
        }
        Ok(work)
    }

    /// Creates the work of a launch that is already running, and follows nothing.
    pub(super) fn running(command: Command, bindings: Vec<Binding>) -> Box<Self> {
        let mut work = Self::boxed(command, bindings, Vec::new());
        work.guard = Guard::without_slots(&[]);
        work
    }

    /// It is large, and changes hands several times.
    fn boxed(command: Command, bindings: Vec<Binding>, dependencies: Vec<Dependency>) -> Box<Self> {
        Box::new(Self {
            command,
            bindings,
            dependencies,
            regions: Vec::new(),
            statuses: None,
            guard: Guard::default(),
            steps: Vec::new(),
            error: None,
            enqueued_at: None,
        })
    }

    /// Where the work uses its buffers.
    pub(super) fn place<'a>(&self, device: &'a Device) -> Place<'a> {
        Some(device).filter(|_| !matches!(self.command, Command::Host(_)))
    }

    /// Whether starting it would transfer at most `limit` bytes.
    pub(super) fn transfers_at_most(&self, device: &Device, limit: usize) -> bool {
        let read = || self.bindings.iter().filter(|binding| binding.is_read());
        let stale = |binding: &Binding| {
            binding
                .storage
                .stale_bytes(self.place(device), &binding.range)
        };
        // The first sum is an upper bound that takes no lock.
        read()
            .map(|binding| binding.bytes().len())
            .fold(0, usize::saturating_add)
            <= limit
            || read().map(stale).fold(0, usize::saturating_add) <= limit
    }

    /// Marks the ranges that the work writes as stale everywhere else.
    pub(super) fn claim(&self, device: &Device) {
        for binding in self.bindings.iter().filter(|binding| binding.is_written()) {
            binding.storage.claim(self.place(device), &binding.range);
        }
    }

    /// Whether its buffers may have to move between two places that `device` uses. No stream orders that.
    pub(super) fn needs_settled_dependencies(&self, device: &Device) -> bool {
        device.uses_host_memory()
            && self
                .bindings
                .iter()
                .any(|binding| binding.storage.stages_parts())
    }

    /// Makes a launch obey its guard, and returns `false` if the device has no slots for that.
    ///
    /// One that overwrites always runs: it cannot panic, and its buffer may hold no valid elements yet.
    pub(super) fn arm(&mut self) -> bool {
        let overwrites = (self.bindings.iter()).any(|binding| binding.access == Access::Overwrite);
        match &self.command {
            Command::Launch(launch) if !overwrites => {
                self.guard.arm(self.statuses, launch.kernel.may_panic())
            }
            _ => true,
        }
    }

    /// How the tasks that it feeds learn of its failure, once it is prepared.
    pub(super) fn taint(&self) -> Taint {
        match self.error {
            Some(_) => Taint::Certain,
            None => self.guard.taint(),
        }
    }

    /// The launches that come first and only check feeders, if it has more than one guard can name.
    pub(super) fn check_launches(&self) -> impl Iterator<Item = hal::Launch<'_>> {
        (self.guard.check_slots()).filter_map(|slots| self.launch_with(slots))
    }

    /// What the device is given to run its kernel, unless it is known to be poisoned.
    pub(super) fn launch(&self) -> Option<hal::Launch<'_>> {
        self.launch_with(self.guard.slots())
    }

    fn launch_with(&self, slots: status::Guard) -> Option<hal::Launch<'_>> {
        let launch = match &self.command {
            Command::Launch(launch) if !self.guard.skips_launch() => launch,
            _ => return None,
        };
        let launch = launch.to_hal(&self.bindings);
        Some(hal::Launch {
            buffers: &self.regions,
            extent: match slots.is_check_only {
                true => [1; 3],
                false => launch.extent,
            },
            guard: self.statuses.map(|table| (&table.region, slots)),
            ..launch
        })
    }

    pub(super) fn fits_graph(&self) -> bool {
        matches!(self.command, Command::Launch(_))
            && self
                .bindings
                .iter()
                .all(|binding| binding.staging.is_none())
    }

    pub(super) fn prints(&self) -> bool {
        matches!(&self.command, Command::Launch(launch) if launch.kernel.prints())
    }

    pub(super) fn name(&self) -> &str {
        self.command.name()
    }
}
