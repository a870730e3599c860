//! Finding a kernel's images in this executable.

use tercet_bundle::Image;
use tercet_triple::ImageFormat;

use crate::images::images;

/// The images in `format` of the kernel `suite::NAME`. There is at least one.
#[track_caller]
pub(crate) fn images_of(name: &str, format: ImageFormat) -> Vec<Image<'static>> {
    let mut images = images();
    images.retain(|it| {
        it.kernel
            .name
            .split_once("::")
            .is_some_and(|it| it.1 == name)
            && it.target.info().format == format
    });
    assert!(!images.is_empty(), "no {format:?} image of {name}");
    images
}

#[track_caller]
pub(crate) fn ptx_of(name: &str) -> impl Iterator<Item = String> + use<> {
    images_of(name, ImageFormat::Ptx)
        .into_iter()
        .map(|it| String::from_utf8_lossy(&it.code).into_owned())
}
