//! `thirdshift report`: writes the morning's page and prints where it is.

use std::path::PathBuf;
use std::time::Duration;

use chrono::Utc;
use clap::Args;

use super::config::{self, Config};
use super::values;
use crate::failure::{Context, Result};
use crate::journal::{print, report, store};
use crate::os;

#[derive(Args, Debug)]
pub struct ReportArgs {
    /// How far back to look
    #[arg(long, value_name = "time", default_value = "24h", value_parser = values::duration)]
    since: Duration,
    /// Where to write the page, or - for stdout [default: ~/.thirdshift/report.html]
    #[arg(long, short, value_name = "file")]
    output: Option<PathBuf>,
}

pub fn run(args: &ReportArgs) -> Result<()> {
    let now = Utc::now();
    let records = store::since(&Config::load()?.log_dirs()?, now - args.since);
    let page = report::page(&records, now - args.since, now)?;
    let path = match &args.output {
        Some(path) if path.as_os_str() == "-" => {
            print::out(page);
            return Ok(());
        }
        Some(path) => {
            std::fs::write(path, page).context(format_args!("write {}", path.display()))?;
            path.clone()
        }
        None => {
            let path = config::home()?.join("report.html");
            os::files::write(&path, page.as_bytes())?;
            path
        }
    };
    print::out(path.display());
    Ok(())
}
