use crate::Expected::{Fails, Loads};
use crate::{check, check_file};

#[test]
fn files_load_the_same_however_they_were_saved() {
    for content in [
        "YQ== 0\nIP8= 1\n",
        "YQ== 0\nIP8= 1",
        "YQ== 0\r\nIP8= 1\r\n\r\n",
        "\u{FEFF}YQ== 0\nIP8= 1\n",
        "\nIP8=\t1 \n\nYQ==  0\n",
    ] {
        check_file(content, Loads(&["a", r" \xff"], &[]));
    }
}

#[test]
fn missing_ranks_and_empty_tokens_are_fillers() {
    check_file("YQ== 0\nYg== 2\n= 3\n", Loads(&["a", "", "b", ""], &[]));
}

#[test]
fn end_tokens_extend_the_vocabulary() {
    let files = [("f", b"YQ== 0\nYg== 1\n".as_slice())];
    check(&files, "f", Some(&[3]), Loads(&["a", "b", "", "!<|token_3|>"], &[3]));
    check(&files, "f", Some(&[1]), Loads(&["a", "b"], &[1]));
    check(&files, "f", Some(&[u32::MAX]), Fails("f: this needs 4294967296 token ids"));
}

#[test]
fn errors_name_the_line() {
    check_file("YQ== 0\nYg==\n", Fails("f: line 2: expected a token in base64, a space and a rank"));
    check_file("YQ== 0\n\n*** 1\n", Fails("f: line 3: expected a token in base64"));
    check_file("YQ== 0\nYg== -1\n", Fails("f: line 2: expected a rank"));
    check_file("YQ== 0\nYg== 0\n", Fails("f: line 2: two tokens have the id 0"));
    check_file("YQ== 4000000000\n", Fails("f: line 1: this needs 4000000001 token ids"));
}
