//! Downloads from a loopback server, and archives that must not be trusted.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use image_sets::{Official, Remote, Watcher};
use sha2::{Digest, Sha256};
use tar::EntryType;

/// The contents of the file that the server holds.
fn body() -> Vec<u8> {
    (0..5000_u32).map(|index| (index % 251) as u8).collect()
}

fn checksum() -> String {
    format!("{:x}", Sha256::digest(body()))
}

/// A server of one file, whose connections break.
struct Server {
    url: String,
    /// The offset from which each request asked for the file.
    first_bytes: mpsc::Receiver<usize>,
}

impl Server {
    /// Answers one request for each of `byte_limits`, and hangs up after that many bytes.
    fn start(byte_limits: &'static [usize], honours_ranges: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/data.bin", listener.local_addr().unwrap());
        let (sender, first_bytes) = mpsc::channel();

        std::thread::spawn(move || {
            for (&limit, mut stream) in byte_limits.iter().zip(listener.incoming().flatten()) {
                let first_byte = read_first_byte(&stream);
                sender.send(first_byte).unwrap();

                let status = if honours_ranges { 206 } else { 200 };
                let rest = if honours_ranges { body().split_off(first_byte) } else { body() };
                write!(stream, "HTTP/1.1 {status} Fine\r\nContent-Length: {}\r\n\r\n", rest.len())
                    .unwrap();
                stream.write_all(&rest[..rest.len().min(limit)]).unwrap();
            }
        });
        Self { url, first_bytes }
    }
}

/// Reads a request, and returns the offset in its `Range` header.
fn read_first_byte(stream: &TcpStream) -> usize {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<String> =
        lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();

    let range = lines.iter().find_map(|line| line.strip_prefix("range: bytes=")).unwrap();
    range.trim_end_matches('-').parse().unwrap()
}

#[test]
fn cut_download_resumes_within_a_run_and_across_runs_and_is_then_cached() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&[1000, 0, 0, 0, 1500, 9999], true);
    let check_total = |_, total| assert_eq!(total, 5000);
    let fetch = || Remote::new(&server.url, &checksum()).fetch(folder.path(), &check_total);

    assert!(fetch().unwrap_err().to_string().contains("run again to resume"));
    for _ in 0..2 {
        assert_eq!(std::fs::read(fetch().unwrap()).unwrap(), body());
    }

    let first_bytes: Vec<_> = server.first_bytes.try_iter().collect();
    assert_eq!(first_bytes, [0, 1000, 1000, 1000, 1000, 2500]);
}

#[test]
fn server_that_ignores_ranges_still_gives_the_right_file() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&[1000, 9999], false);

    let path = Remote::new(&server.url, &checksum()).fetch(folder.path(), &|_, _| {}).unwrap();
    assert_eq!(std::fs::read(path).unwrap(), body());
}

#[test]
fn wrong_checksum_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&[9999], true);

    let outcome = Remote::new(&server.url, &"0".repeat(64)).fetch(folder.path(), &|_, _| {});
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(&checksum()), "{message}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

/// A watcher that shows no progress, and consents to no large download.
struct Quiet;

impl Watcher for Quiet {
    fn progress(&self, _: &str, _: u64, _: u64) {}

    fn allows(&self, _: &str, _: u64) -> bool {
        false
    }
}

/// One entry of a tar archive.
#[derive(Clone, Copy)]
struct Entry<'a> {
    name: &'a str,
    kind: EntryType,
    contents: &'a [u8],
}

impl<'a> Entry<'a> {
    fn file(name: &'a str, contents: &'a [u8]) -> Self {
        Self { name, kind: EntryType::Regular, contents }
    }
}

fn gzipped_tar(entries: &[Entry]) -> Vec<u8> {
    let compressor = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut builder = tar::Builder::new(compressor);

    for entry in entries {
        // The name is written as raw bytes, because the builder refuses one that leaves the folder.
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..entry.name.len()].copy_from_slice(entry.name.as_bytes());
        header.set_entry_type(entry.kind);
        header.set_mode(0o644);
        header.set_size(entry.contents.len() as u64);
        header.set_cksum();
        builder.append(&header, entry.contents).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn users_archive_is_unpacked_unless_an_entry_could_leave_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("cifar-10-binary.tar.gz");
    let cache = folder.path().join("cache");
    let outside = folder.path().join("escaped");

    let good_entries = [
        Entry::file("cifar-10-batches-bin/batches.meta.txt", b"ant\nbee\n"),
        Entry::file("cifar-10-batches-bin/data_batch_1.bin", &[1; 3073]),
        Entry::file("cifar-10-batches-bin/test_batch.bin", &[0; 3073]),
    ];
    let bad_entries = [
        Entry::file("../../escaped", b""),
        Entry::file(outside.to_str().unwrap(), b""),
        Entry { name: "link", kind: EntryType::Symlink, contents: b"" },
    ];

    for bad_entry in bad_entries {
        std::fs::write(&archive, gzipped_tar(&[good_entries[0], bad_entry])).unwrap();

        let message =
            Official::Cifar10.open(Some(&archive), &cache, &Quiet).unwrap_err().to_string();
        assert!(message.contains("points outside"), "{message}");
        assert_eq!(cache.read_dir().unwrap().count(), 0);
        assert!(!outside.exists());
    }

    std::fs::write(&archive, gzipped_tar(&good_entries)).unwrap();
    for root in [&archive, folder.path()] {
        assert_eq!(Official::Cifar10.open(Some(root), &cache, &Quiet).unwrap().train.labels, [1]);
    }
}
