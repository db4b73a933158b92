//! A man page for each command.

use std::io;
use std::path::Path;

use clap::Command;
use clap_mangen::Man;

pub fn write_pages(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut whole = super::whole();
    whole.build();
    write_tree(&whole, folder)
}

fn write_tree(command: &Command, folder: &Path) -> io::Result<()> {
    let source = format!("Brine {}", brine_protocol::RELEASE);
    let (page, mut roff) = (Man::new(command.clone()).source(source), Vec::new());
    page.render(&mut roff)?;
    // What follows the options is always an example.
    let text = String::from_utf8_lossy(&roff).replace(".SH EXTRA\nExample: ", ".SH EXAMPLE\n");
    std::fs::write(folder.join(page.get_filename()), text)?;
    command.get_subcommands().try_for_each(|verb| write_tree(verb, folder))
}
