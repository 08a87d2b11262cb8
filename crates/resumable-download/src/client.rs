use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use ureq::{OrAnyStatus, Response};
use url::{Origin, Url};

use crate::patience::{asked_pause, pause, until_reset};
use crate::proxy::{proxy_for, request_through};
use crate::{Checksum, Error};

const MOST_REDIRECTS: usize = 10;
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const BAD_ADDRESS: Error = Error::Address("an address is not a URL");

/// Makes requests, each as often as is worth it.
#[derive(Default)]
pub struct Client<'a> {
    token: Option<(Origin, &'a str)>,
    on_wait: Option<&'a dyn Fn(Duration)>,
}

/// A file to download, and what is known of it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Wanted<'a> {
    /// Its address.
    pub url: &'a str,
    /// Its length in bytes.
    pub size: Option<u64>,
    /// Its hash.
    pub checksum: Option<Checksum<'a>>,
}

impl<'a> Wanted<'a> {
    /// The file at `url`.
    pub fn new(url: &'a str, size: Option<u64>, checksum: Option<Checksum<'a>>) -> Self {
        Self { url, size, checksum }
    }
}

/// A reply to a HEAD request.
pub struct Headers(Response);

impl Headers {
    /// One header's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.header(name)
    }

    /// Whether they describe a redirect, and not the file.
    pub fn is_redirect(&self) -> bool {
        self.0.status() >= 300
    }
}

impl<'a> Client<'a> {
    /// Sends `token` to the scheme, host and port of `site`, and nowhere else.
    pub fn token(self, site: &str, token: &'a str) -> Self {
        Self { token: Url::parse(site).ok().map(|site| (site.origin(), token)), ..self }
    }

    /// Tells `listener` of each wait for a busy server.
    pub fn on_wait(self, listener: &'a dyn Fn(Duration)) -> Self {
        Self { on_wait: Some(listener), ..self }
    }

    /// Follows redirects up to the first reply that has the header `telling`, or to the end.
    pub fn head(&self, url: &str, telling: &str) -> Result<Headers, Error> {
        let is_enough = |reply: &Response| reply.has(telling);
        self.persist(|| (self.follow("HEAD", url, None, &is_enough), false)).map(Headers)
    }

    /// Downloads into `partial`, going on from what is there, and renames it to `path` once it is
    /// checked. `report` hears the bytes done and in all.
    pub fn fetch(
        &self,
        wanted: Wanted,
        [partial, path]: [&Path; 2],
        report: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        fs::create_dir_all(partial.with_file_name(""))?;
        let mut file =
            OpenOptions::new().create(true).truncate(false).read(true).write(true).open(partial)?;
        // Many clusters' disks have no locks, and the check below then catches a clash.
        let _ = file.lock();
        // Another run may have finished while this one waited for the lock.
        if path.is_file() {
            return Ok(());
        }
        let mut mismatch = self.download(wanted, &mut file, report)?;
        if let (Some(first), Some(Checksum::Tag(_))) = (mismatch.clone(), wanted.checksum) {
            file.set_len(0)?;
            let length = |file: &File| file.metadata().ok().map(|about| about.len());
            mismatch = self.download(wanted, &mut file, report)?.filter(|second| {
                *second != first || wanted.size.is_some_and(|size| length(&file) != Some(size))
            });
        }
        if let Some(mismatch) = mismatch {
            fs::remove_file(partial)?;
            return Err(Error::Mismatch(mismatch));
        }
        file.sync_all()?;
        Ok(fs::rename(partial, path)?)
    }

    /// Completes the file, and says how it differs from what is wanted, if it does.
    fn download(
        &self,
        wanted: Wanted,
        file: &mut File,
        report: &dyn Fn(u64, u64),
    ) -> Result<Option<String>, Error> {
        let mut furthest = file.metadata()?.len();
        self.persist(|| {
            let outcome = self.receive(wanted, file, report);
            let length = file.metadata().map_or(0, |about| about.len());
            let is_further = length > furthest;
            furthest = furthest.max(length);
            (outcome, is_further)
        })?;
        let length = file.metadata()?.len();
        Ok(match (wanted.size, wanted.checksum) {
            (Some(size), _) if size != length => Some(format!("it has {length} bytes, not {size}")),
            (_, Some(checksum)) => checksum.mismatch(file)?,
            _ => None,
        })
    }

    /// `attempt` also says whether it made progress, which starts the count of tries again.
    fn persist<T>(
        &self,
        mut attempt: impl FnMut() -> (Result<T, Error>, bool),
    ) -> Result<T, Error> {
        let mut fruitless = 0;
        loop {
            let (outcome, made_progress) = attempt();
            let Err(error) = outcome else { return outcome };
            fruitless = if made_progress { 0 } else { fruitless + 1 };
            let Some(pause) = pause(&error, fruitless) else { return Err(error) };
            if let (Error::Busy(..), Some(listener)) = (error, self.on_wait) {
                listener(pause);
            }
            std::thread::sleep(pause);
        }
    }

    fn receive(
        &self,
        wanted: Wanted,
        file: &mut File,
        report: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        let mut done = file.seek(SeekFrom::End(0))?;
        let reply = match self.follow("GET", wanted.url, Some(done), &|_| false) {
            // Nothing lies past what is here already.
            Err(Error::Refused(416, _)) => return Ok(()),
            other => other?,
        };
        if reply.status() != 206 {
            file.set_len(0)?;
            done = file.seek(SeekFrom::Start(0))?;
        }
        let length = reply.header("Content-Length").and_then(|length| length.parse().ok());
        let total = wanted.size.or(length.map(|length| done.saturating_add(length)));
        let (mut body, mut buffer) = (reply.into_reader(), vec![0; 1 << 18]);
        let broken = |cause: std::io::Error| Error::Unreachable(cause.to_string());
        while let count @ 1.. = body.read(&mut buffer).map_err(broken)? {
            file.write_all(&buffer[..count])?;
            done += count as u64;
            report(done, total.unwrap_or(done));
            if total.is_some_and(|total| done > total) {
                break;
            }
        }
        match total {
            Some(total) if done < total => {
                Err(Error::Unreachable("its reply was cut short".into()))
            }
            _ => Ok(()),
        }
    }

    /// Redirects are followed here, since the proxy and the token depend on each address.
    fn follow(
        &self,
        method: &str,
        url: &str,
        from_byte: Option<u64>,
        is_enough: &dyn Fn(&Response) -> bool,
    ) -> Result<Response, Error> {
        let mut url = Url::parse(url).map_err(|_| BAD_ADDRESS)?;
        for _ in 0..MOST_REDIRECTS {
            let reply = self.send(method, &url, from_byte)?;
            match (reply.status(), reply.header("Location")) {
                (status @ (408 | 429 | 500 | 502..=504), _) => {
                    return Err(Error::Busy(
                        status,
                        reply.header("Retry-After").and_then(asked_pause).or_else(|| {
                            until_reset(reply.header("RateLimit").filter(|_| status == 429)?)
                        }),
                    ));
                }
                (300..400, Some(_)) if is_enough(&reply) => return Ok(reply),
                (300..400, Some(next)) => url = url.join(next).map_err(|_| BAD_ADDRESS)?,
                (200..300, _) => return Ok(reply),
                (status, _) => {
                    return Err(Error::Refused(
                        status,
                        reply
                            .header("X-Error-Message")
                            .map(|text| text.chars().take(400).collect()),
                    ));
                }
            }
        }
        Err(Error::Address("the redirects form a loop"))
    }

    fn send(&self, method: &str, url: &Url, from_byte: Option<u64>) -> Result<Response, Error> {
        let agent = ureq::builder().redirects(0).timeout_read(READ_TIMEOUT);
        let request = match proxy_for(url, |name| std::env::var(name).ok()) {
            Some(proxy) => request_through(&proxy, agent, method, url)
                .ok_or(Error::Address("a proxy variable is not a proxy's address"))?,
            None => agent.build().request_url(method, url),
        };
        let mut request = request.set("Accept-Encoding", "identity");
        if let Some(start) = from_byte {
            request = request.set("Range", &format!("bytes={start}-"));
        }
        if let Some((_, token)) = self.token.as_ref().filter(|(site, _)| *site == url.origin()) {
            request = request.set("Authorization", &format!("Bearer {token}"));
        }
        request.call().or_any_status().map_err(|cause| Error::unreachable(&cause))
    }
}
