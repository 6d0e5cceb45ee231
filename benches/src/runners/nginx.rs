//! Debian's nginx in front of the services, on loopback, with a folder and a configuration of its own.

use std::fmt::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use super::service::Kind;
use crate::{Outcome, ensure};

pub(super) struct Nginx {
    pub address: SocketAddr,
    process: Child,
    folder: PathBuf,
}

impl Nginx {
    /// Passes `/SERVICE/RUN` on to `backend`, under the limits of that kind of service. Each run has limits of
    /// its own. nginx is installed if it is missing.
    pub fn start(backend: SocketAddr, kinds: &[Kind]) -> Outcome<Self> {
        crate::need_packages(&["nginx-light"])?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let folder = std::env::temp_dir().join(format!("loadplan-nginx-{}", address.port()));
        std::fs::create_dir(&folder)?;
        std::fs::write(folder.join("nginx.conf"), configuration(address, backend, kinds)?)?;
        let mut command = Command::new("/usr/sbin/nginx");
        let process =
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(&folder).spawn()?;
        let nginx = Self { address, process, folder };
        let is_listening = (0..1_000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            TcpStream::connect(address).is_ok()
        });
        ensure(is_listening, || "nginx has not started".into())?;
        Ok(nginx)
    }
}

fn configuration(address: SocketAddr, backend: SocketAddr, kinds: &[Kind]) -> Outcome<String> {
    let mut locations = String::new();
    for (index, Kind { body_kilobytes, connections, refusal, .. }) in kinds.iter().enumerate() {
        writeln!(
            locations,
            "location /{index}/ {{
                client_max_body_size {body_kilobytes}k;
                limit_conn by_path {connections};
                limit_conn_status {refusal};
                proxy_pass http://services;
            }}"
        )?;
    }
    Ok(format!(
        "daemon off;
        master_process off;
        pid nginx.pid;
        error_log stderr crit;
        events {{ worker_connections 4096; }}
        http {{
            access_log off;
            client_body_temp_path body;
            proxy_temp_path proxy;
            fastcgi_temp_path fastcgi;
            uwsgi_temp_path uwsgi;
            scgi_temp_path scgi;
            client_body_buffer_size 1m;
            keepalive_requests 1000000;
            proxy_http_version 1.1;
            proxy_set_header Connection '';
            limit_conn_zone $uri zone=by_path:1m;
            upstream services {{ server {backend} max_fails=0; keepalive 256; }}
            server {{ listen {address}; {locations} }}
        }}"
    ))
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        _ = std::fs::remove_dir_all(&self.folder);
    }
}
