//! A display that draws what it is sent over TCP. `black_box` stands for the hardware.
#![no_std]
#![no_main]

use core::fmt::Write;
use core::hint::black_box;

use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_4X6};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Triangle};
use embedded_graphics::text::Text;
use smoltcp::iface::{Config, Interface, SocketSet, SocketStorage};
use smoltcp::phy::{Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::socket::{dhcpv4, tcp};
use smoltcp::time::Instant;
use smoltcp::wire::EthernetAddress;

struct Board;

impl Device for Board {
    type RxToken<'a> = Self;
    type TxToken<'a> = Self;

    fn receive(&mut self, _: Instant) -> Option<(Self, Self)> {
        black_box(None)
    }

    fn transmit(&mut self, _: Instant) -> Option<Self> {
        black_box(None)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        black_box(Default::default())
    }
}

impl RxToken for Board {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(black_box(&[]))
    }
}

impl TxToken for Board {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        write(&mut black_box(&mut [0; 1536])[..length])
    }
}

impl OriginDimensions for Board {
    fn size(&self) -> Size {
        Size::new(128, 64)
    }
}

impl DrawTarget for Board {
    type Color = BinaryColor;
    type Error = ();

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(&mut self, all: I) -> Result<(), ()> {
        all.into_iter().try_for_each(|pixel| black_box(black_box(Ok(pixel)).map(drop)))
    }
}

fn draw(message: &[u8]) -> Option<()> {
    let (kind, name, [x, y, z]): (u8, &str, [i32; 3]) = minicbor::decode(message).ok()?;
    let (from, to, mut text) = (Point::new(x, y), Point::new(y, z), heapless::String::<32>::new());
    let style = PrimitiveStyle::with_stroke(BinaryColor::On, kind.into());
    write!(text, "{name}: {z:5}").ok()?;
    match kind % 3 {
        0 => Line::new(from, to).into_styled(style).draw(&mut Board).ok()?,
        1 => Circle::new(from, z as u32).into_styled(style).draw(&mut Board).ok()?,
        _ => Triangle::new(from, to, from + to).into_styled(style).draw(&mut Board).ok()?,
    }
    let font = MonoTextStyle::new(&FONT_4X6, BinaryColor::On);
    Text::new(&text, to, font).draw(&mut Board).ok().map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let config = Config::new(EthernetAddress([2, 0, 0, 0, 0, 1]).into());
    let mut interface = Interface::new(config, &mut Board, Instant::ZERO);
    let (mut received, mut sent, mut storage) = ([0; 512], [0; 512], [SocketStorage::EMPTY; 2]);
    let mut sockets = SocketSet::new(&mut storage[..]);
    let buffers = [&mut received, &mut sent].map(|it| tcp::SocketBuffer::new(&mut it[..]));
    let [received, sent] = buffers;
    let (server, lease) =
        (sockets.add(tcp::Socket::new(received, sent)), sockets.add(dhcpv4::Socket::new()));
    loop {
        interface.poll(black_box(Instant::ZERO), &mut Board, &mut sockets);
        black_box(sockets.get_mut::<dhcpv4::Socket>(lease).poll());
        let socket = sockets.get_mut::<tcp::Socket>(server);
        let _ = socket.listen(80);
        if let Ok(Some(())) = socket.recv(|message| (message.len(), draw(message))) {
            let _ = socket.send_slice(b"ok");
        }
    }
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
