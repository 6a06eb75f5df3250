//! An nRF52840 that reports a sensor and a button over USB and a serial line.
#![no_std]
#![no_main]

use core::fmt::Write;

use embassy_executor::Spawner;
use embassy_futures::join::join4;
use embassy_nrf::gpio::{Input, Pull};
use embassy_nrf::usb::vbus_detect::{self, HardwareVbusDetect};
use embassy_nrf::{bind_interrupts, peripherals, twim, uarte, usb};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::channel::Channel;
use embassy_time::{Duration, Instant, Ticker, with_timeout};
use embassy_usb::class::cdc_acm::{CdcAcmClass, State};

bind_interrupts!(struct Irqs {
    USBD => usb::InterruptHandler<peripherals::USBD>;
    CLOCK_POWER => vbus_detect::InterruptHandler;
    UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>;
    TWISPI0 => twim::InterruptHandler<peripherals::TWISPI0>;
});

static READINGS: Channel<CriticalSectionRawMutex, i16, 8> = Channel::new();

#[embassy_executor::task]
async fn watch(mut button: Input<'static>) {
    loop {
        let _ = with_timeout(Duration::from_secs(5), button.wait_for_any_edge()).await;
        READINGS.send(button.is_high().into()).await;
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let board = embassy_nrf::init(Default::default());
    spawner.spawn(watch(Input::new(board.P0_11, Pull::Up)).unwrap());
    let mut line =
        uarte::Uarte::new(board.UARTE0, board.P0_08, board.P0_06, Irqs, Default::default());
    let (mut descriptors, mut bos, mut control, mut ram) = ([0; 256], [0; 64], [0; 64], [0; 8]);
    let mut bus = twim::Twim::new(
        board.TWISPI0,
        Irqs,
        board.P0_03,
        board.P0_04,
        Default::default(),
        &mut ram,
    );
    let driver = usb::Driver::new(board.USBD, Irqs, HardwareVbusDetect::new(Irqs));
    let (mut state, config) = (State::new(), embassy_usb::Config::new(0x1209, 1));
    let mut builder = embassy_usb::Builder::new(
        driver,
        config,
        &mut descriptors,
        &mut bos,
        &mut [],
        &mut control,
    );
    let (mut to_host, mut from_host) = CdcAcmClass::new(&mut builder, &mut state, 64).split();
    let sample = async {
        let (mut ticker, mut raw) = (Ticker::every(Duration::from_millis(100)), [0; 2]);
        while bus.write_read(0x48, &[0], &mut raw).await.is_ok() {
            READINGS.send(i16::from_be_bytes(raw)).await;
            ticker.next().await;
        }
    };
    let report = async {
        loop {
            let (reading, mut text) = (READINGS.receive().await, heapless::String::<64>::new());
            let _ = writeln!(text, "{} {reading}", Instant::now().as_millis());
            to_host.wait_connection().await;
            let _ = to_host.write_packet(text.as_bytes()).await;
        }
    };
    let forward = async {
        let mut packet = [0; 64];
        while let Ok(length) = from_host.read_packet(&mut packet).await {
            let _ = line.write(&packet[..length]).await;
        }
    };
    join4(builder.build().run(), sample, report, forward).await;
}

#[panic_handler]
fn reset(_: &core::panic::PanicInfo) -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}
