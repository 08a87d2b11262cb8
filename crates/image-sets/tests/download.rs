//! Downloads from a loopback server, and archives that must not be trusted.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use image_sets::{Official, Remote, Watcher};
use sha2::{Digest, Sha256};

fn body() -> Vec<u8> {
    (0..5000_u32).map(|at| (at % 251) as u8).collect()
}

/// Serves [`body`], hanging up after the next of `cuts` bytes each time. Yields where each request started.
fn serve(cuts: &'static [usize], honours_ranges: bool) -> (String, mpsc::Receiver<usize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, starts)) =
        (format!("http://{}/data.bin", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for (cut, mut stream) in cuts.iter().zip(listener.incoming().flatten()) {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let asked = head
                .iter()
                .find_map(|line| {
                    line.strip_prefix("Range: bytes=")?.trim_end_matches('-').parse().ok()
                })
                .unwrap();
            sender.send(asked).unwrap();
            let (status, rest) =
                if honours_ranges { (206, body().split_off(asked)) } else { (200, body()) };
            write!(stream, "HTTP/1.1 {status} Fine\r\nContent-Length: {}\r\n\r\n", rest.len())
                .unwrap();
            stream.write_all(&rest[..rest.len().min(*cut)]).unwrap();
        }
    });
    (url, starts)
}

fn checksum() -> String {
    format!("{:x}", Sha256::digest(body()))
}

#[test]
fn cut_download_resumes_within_a_run_and_across_runs_and_is_then_cached() {
    let (folder, (url, starts)) =
        (tempfile::tempdir().unwrap(), serve(&[1000, 0, 0, 0, 1500, 9999], true));
    let fetch =
        || Remote::new(&url, &checksum()).fetch(folder.path(), &|_, total| assert_eq!(total, 5000));
    assert!(fetch().unwrap_err().to_string().contains("run again to resume"));
    for _ in 0..2 {
        assert_eq!(std::fs::read(fetch().unwrap()).unwrap(), body());
    }
    assert_eq!(starts.try_iter().collect::<Vec<_>>(), [0, 1000, 1000, 1000, 1000, 2500]);
}

#[test]
fn server_that_ignores_ranges_still_gives_the_right_file() {
    let (folder, (url, _starts)) = (tempfile::tempdir().unwrap(), serve(&[1000, 9999], false));
    let path = Remote::new(&url, &checksum()).fetch(folder.path(), &|_, _| {}).unwrap();
    assert_eq!(std::fs::read(path).unwrap(), body());
}

#[test]
fn wrong_checksum_leaves_nothing_behind() {
    let (folder, (url, _starts)) = (tempfile::tempdir().unwrap(), serve(&[9999], true));
    let message = Remote::new(&url, &"0".repeat(64))
        .fetch(folder.path(), &|_, _| {})
        .unwrap_err()
        .to_string();
    assert!(message.contains(&checksum()), "{message}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

struct Quiet;

impl Watcher for Quiet {
    fn progress(&self, _: &str, _: u64, _: u64) {}

    fn allows(&self, _: &str, _: u64) -> bool {
        false
    }
}

fn gzipped_tar(entries: &[(&str, tar::EntryType, &[u8])]) -> Vec<u8> {
    let mut builder =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (name, kind, bytes) in entries {
        let mut header = tar::Header::new_old();
        // Written raw, since the builder refuses such names.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, *bytes).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn users_archive_is_unpacked_unless_an_entry_could_leave_the_folder() {
    use tar::EntryType::{Regular, Symlink};
    let folder = tempfile::tempdir().unwrap();
    let (archive, cache) =
        (folder.path().join("cifar-10-binary.tar.gz"), folder.path().join("cache"));
    let good: [(_, _, &[u8]); 3] = [
        ("cifar-10-batches-bin/batches.meta.txt", Regular, b"ant\nbee\n"),
        ("cifar-10-batches-bin/data_batch_1.bin", Regular, &[1; 3073]),
        ("cifar-10-batches-bin/test_batch.bin", Regular, &[0; 3073]),
    ];
    let absolute = folder.path().join("escaped").display().to_string();
    for (name, kind) in
        [("../../escaped", Regular), (absolute.as_str(), Regular), ("link", Symlink)]
    {
        std::fs::write(&archive, gzipped_tar(&[good[0], (name, kind, b"")])).unwrap();
        let message =
            Official::Cifar10.open(Some(&archive), &cache, &Quiet).unwrap_err().to_string();
        assert!(message.contains("points outside"), "{message}");
        assert!(cache.read_dir().unwrap().count() == 0 && !folder.path().join("escaped").exists());
    }
    std::fs::write(&archive, gzipped_tar(&good)).unwrap();
    for root in [&archive, folder.path()] {
        assert_eq!(Official::Cifar10.open(Some(root), &cache, &Quiet).unwrap().train.labels, [1]);
    }
}
