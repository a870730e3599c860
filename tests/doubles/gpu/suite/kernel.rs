//! The test kernel.

use std::sync::Arc;

use tercet_bundle::{Image, KernelInfo, KernelKey, Param, StaticId};
use tercet_hal::Code;
use tercet_triple::Capabilities;

pub const PTX: &str = include_str!("kernel.ptx");

pub fn image(target: &str, code: Vec<u8>) -> Image<'static> {
    use Param::*;
    let params = [
        Buffer(0),
        Word(8),
        Spilled(16),
        Static(0),
        Report,
        Doorbell,
        Start(1),
        End(1),
    ];
    let kernel = KernelInfo {
        key: KernelKey(1),
        name: "rows".into(),
        entry: "rows".into(),
        group: None,
        args_size: 24,
        args_align: 8,
        params: params.into(),
        requires: Capabilities::empty(),
        stack_bytes: 0,
        forms: 1,
        tables: Vec::new(),
        report_words: 4,
        sites: Vec::new(),
    };
    let table = tercet_bundle::Static::plain(StaticId(1), 8, 400_u64.to_le_bytes().to_vec());
    Image {
        target: target.parse().unwrap(),
        kernel,
        code: code.into(),
        statics: vec![Arc::new(table)],
    }
}

pub fn ptx_image(ptx: &str) -> Image<'static> {
    image("nvptx64:sm_50", ptx.into())
}

pub fn code(image: Image<'static>) -> Code {
    Code::Image(Arc::new(image))
}
