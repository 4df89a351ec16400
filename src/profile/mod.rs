//! `cruller profile`.

mod html;
mod summary;
mod table;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use cruller_debug::{Options, Record};
use cruller_intel::Tool;

use crate::error::Result;
use crate::exec::Client;
use crate::watch::exit_code;
use crate::{files, output};
use summary::{Kernel, Totals};

#[derive(clap::Args)]
pub struct Profile {
    /// Also write the profile to a file, as JSON. With `-`, it replaces the table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write a page with the source beside the assembly, shaded by cost
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many of each kernel's costliest lines the table has
    #[arg(long, value_name = "COUNT", default_value_t = 12)]
    lines: usize,
    #[command(flatten)]
    client: Client,
}

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        self.client.check_outputs(&[&self.json, &self.html])?;
        let mut totals = BTreeMap::<u64, Totals>::new();
        let status = self.client.watch(Tool::Profile, Options::default(), |record| match record {
            Record::Listing(listing) => drop(totals.entry(listing.id).or_insert_with(|| Totals::new(listing))),
            Record::Timed(launch) => totals.get_mut(&launch.id).into_iter().for_each(|totals| totals.add(&launch)),
            _ => {}
        })?;
        let mut kernels: Vec<Kernel> = totals.into_values().map(Totals::summarise).collect();
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.cycles));
        if kernels.is_empty() {
            eprintln!("cruller: the program launched no kernel on Cruller, so there is nothing to profile");
        }
        if !self.json.iter().chain(&self.html).any(|path| files::is_standard_stream(path)) {
            files::print(table::render(&kernels, self.lines).as_bytes())?;
        }
        if let Some(path) = &self.json {
            output::write_json(path, &serde_json::json!({ "kernels": kernels }))?;
        }
        if let Some(path) = &self.html {
            output::write(path, html::render(&self.client.words(), &kernels).into_bytes())?;
        }
        Ok(exit_code(status))
    }
}
