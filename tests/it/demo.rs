use crate::support::stuntbox;

#[test]
fn the_demo_runs_from_any_folder_and_explains_the_second_booking() {
    let elsewhere = tempfile::tempdir().unwrap();
    let output = stuntbox().arg("demo").current_dir(&elsewhere).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap());
}
