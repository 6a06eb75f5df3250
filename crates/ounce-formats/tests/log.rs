use ounce_formats::log::{Header, Logger, Observation, Reader, Tensor, text};
use ounce_model::{ElementType, TensorSpec};

fn logger() -> Logger {
    let features =
        vec![TensorSpec::new("pair", ElementType::Int32, &[1, 2]), TensorSpec::int64("count", 1)];
    Logger::new(Header {
        features,
        score: Some(TensorSpec::new("reward", ElementType::Float, &[1])),
    })
}

fn log() -> Vec<u8> {
    let mut logger = logger();
    // The value 10 is also a line feed.
    logger
        .record(&[Tensor::Int32(&[10, -2]), Tensor::Int64(&[3])], Some(Tensor::Float(&[0.5])))
        .unwrap();
    [logger.header_bytes(), logger.context_bytes("")].concat()
}

fn read(bytes: &[u8]) -> Result<(Header, Vec<Observation>), String> {
    let reader = Reader::new(bytes).map_err(|error| error.to_string())?;
    Ok((
        reader.header.clone(),
        reader.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
    ))
}

#[test]
fn the_bytes_are_llvms() {
    assert_eq!(log(), include_bytes!("fixtures/llvm.log"));
}

#[test]
fn both_text_forms_hold_every_type() {
    let (header, observations) = read(&log()).unwrap();
    let line = r#"{"context":"","observation":0,"pair":[10,-2],"count":3,"reward":0.5}"#;
    assert_eq!(text::json_line(&header, &observations[0]), line);
    let example = text::sequence_example(&header, &observations);
    assert!(
        example.contains("int64_list { value: [10, -2] }")
            && example.contains("float_list { value: [0.5] }")
    );
}

#[test]
fn a_cut_log_never_yields_half_an_observation() {
    let whole = log();
    for length in 0..whole.len() {
        assert!(read(&whole[..length]).map_or(true, |(_, observations)| observations.is_empty()));
    }
    assert!(read(&whole[..whole.len() - 2]).unwrap_err().contains("cut off"));
}

#[test]
fn tensors_must_match_the_header() {
    assert!(
        logger()
            .record(&[Tensor::Int64(&[1, 2]), Tensor::Int64(&[3])], Some(Tensor::Float(&[0.5])))
            .is_err()
    );
    assert!(logger().record(&[Tensor::Int32(&[1, 2]), Tensor::Int64(&[3])], None).is_err());
}
