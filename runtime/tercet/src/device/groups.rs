//! Fitting a launch's groups to a kernel and its device.

use std::env;
use std::sync::LazyLock;

use tercet_bundle::GroupInfo;
use tercet_devicelibs::entry::Grouping;
use tercet_hal::Group;

use super::LoadedKernel;
use crate::range::{Geometry, implicit};
use crate::shape::{checked_count, count};
use crate::view::reduce::chunks::chunk_len;
use crate::{Device, Error, Result};

/// The sub-group size on `host`, or what is wrong with the one that was asked for.
static HOST_SUB_GROUP: LazyLock<Result<usize, String>> = LazyLock::new(|| {
    let Some(text) = env::var_os("TERCET_SUB_GROUP_SIZE").filter(|value| !value.is_empty()) else {
        return Ok(32);
    };
    let size = text.to_str().and_then(|text| text.parse().ok());
    size.filter(|&size: &usize| size.is_power_of_two() && size <= 64)
        .ok_or_else(|| format!("TERCET_SUB_GROUP_SIZE is {text:?}, not a power of two up to 64"))
});

/// The local memory that a kernel reserves in each group, and the number of sub-groups.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reserved {
    pub(crate) local_bytes: usize,
    pub(crate) sub_groups: usize,
}

impl LoadedKernel {
    /// Chooses the size of the launch's groups, and checks it against the kernel's limits.
    pub(crate) fn fit_group(&self, device: &Device, geometry: &mut Geometry) -> Result<Reserved> {
        let Some(size) = geometry.group else {
            return Ok(Reserved::default());
        };
        let is_implicit = matches!(geometry.grouping, Grouping::Implicit(_));
        if is_implicit && (self.image.as_ref()).is_none_or(|image| image.kernel.group.is_none()) {
            let len = chunk_len(geometry.extent, device.limits().compute_units);
            geometry.group = Some(implicit::shape(len, geometry.dimensions, geometry.extent));
            geometry.is_chunked = true;
            return Ok(Reserved::default());
        }
        if !is_implicit && !self.hal.has_barriers() {
            let reason = "work-items cannot wait for each other on this platform, so a range \
                cannot have groups or sub-groups; reductions and atomics need neither";
            return Err(self.refuse(device, reason.to_owned()));
        }
        let info = self.group_info(device, geometry)?;
        let size = info.items.map_or(size, |items| [items, 1, 1]);
        let size = match is_implicit {
            true => implicit::shape(count(size), geometry.dimensions, geometry.extent),
            false => size,
        };
        let (items, most) = (
            checked_count(size).unwrap_or(usize::MAX),
            self.hal.limits().items,
        );
        if is_implicit && items > most {
            let reason = format!(
                "a reduction combines {items} work-items at a time, and the device has room for the \
                 variables of only {most}; keep large arrays in a `Buffer`"
            );
            return Err(self.refuse(device, reason));
        }
        if !(1..=most).contains(&items) {
            let size = geometry.as_written(size);
            return Err(self.refuse(
                device,
                format!("its groups are {size:?} work-items, and may have from 1 to {most}"),
            ));
        }
        geometry.group = Some(size);
        Ok(Reserved {
            local_bytes: info.reserved_bytes(items),
            sub_groups: items.div_ceil(info.sub_group_size),
        })
    }

    /// The launch's groups, if it has any, with `local_bytes` of local memory in all.
    pub(crate) fn group(
        &self,
        device: &Device,
        geometry: &Geometry,
        local_bytes: usize,
    ) -> Result<Option<Group>> {
        let Some(size) = geometry.group else {
            return Ok(None);
        };
        if geometry.is_chunked {
            return Ok(Some(Group {
                items: count(size),
                sub_group_size: 1,
                local_bytes: 0,
                is_implicit: true,
            }));
        }
        let limits = self.hal.limits();
        let (needed, most) = (
            local_bytes.saturating_sub(limits.frame_bytes),
            limits.local_bytes,
        );
        if needed > most {
            return Err(self.refuse(
                device,
                format!("a group needs {needed} bytes of local memory, and may have {most}"),
            ));
        }
        let (info, items) = (self.group_info(device, geometry)?, count(size));
        Ok(Some(Group {
            items,
            sub_group_size: info.sub_group_size,
            local_bytes,
            is_implicit: matches!(geometry.grouping, Grouping::Implicit(_)),
        }))
    }

    fn group_info(&self, device: &Device, geometry: &Geometry) -> Result<GroupInfo> {
        if let Some(info) = self.image.as_ref().and_then(|image| image.kernel.group) {
            return Ok(info);
        }
        let size = match geometry.grouping {
            Grouping::SubGroups(size) => size,
            _ => HOST_SUB_GROUP
                .clone()
                .map_err(|reason| self.refuse(device, reason))?,
        };
        Ok(GroupInfo::new(size))
    }

    fn refuse(&self, device: &Device, reason: String) -> Error {
        Error::GroupLimit {
            kernel: self.name.clone(),
            device: device.to_string(),
            reason,
        }
    }
}
