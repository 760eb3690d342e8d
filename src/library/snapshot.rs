//! Earlier versions, each a `.tar.zst` named by its own hash. As folders, they would be found as skills.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

use super::Library;
use super::tree::{self, Kind, Node};
use crate::disk::{create_private_dir, sync_dir};
use crate::model::{AtPath, Error, Result};

impl Library {
    fn snapshot_path(&self, id: &str) -> PathBuf {
        self.own_dir().join("versions").join(format!("{id}.tar.zst"))
    }

    /// Keeps every byte, mode and link of `dir`, and gives the snapshot's id. Equal folders share one.
    pub(super) fn keep_snapshot(&self, dir: &Path, scratch: &Path) -> Result<String> {
        let staged = tempfile::NamedTempFile::new_in(scratch).at(scratch)?;
        pack(dir, &tree::walk(dir)?, staged.as_file()).at(dir)?;
        let id = id_of(staged.path())?;
        let (path, versions) = (self.snapshot_path(&id), self.own_dir().join("versions"));
        create_private_dir(&versions)?;
        staged.as_file().sync_all().at(&path)?;
        staged.persist(&path).at(&path)?;
        sync_dir(&versions)?;
        Ok(id)
    }

    /// Writes a snapshot out as the new folder `dir`.
    pub(super) fn unpack_snapshot(&self, id: &str, dir: &Path) -> Result<()> {
        let path = self.snapshot_path(id);
        if id_of(&path)? != id {
            return Err(Error::unfinished(format!("{}: this saved version is damaged", path.display())));
        }
        fs::create_dir(dir).at(dir)?;
        let mut archive = tar::Archive::new(zstd::Decoder::new(File::open(&path).at(&path)?).at(&path)?);
        archive.set_preserve_mtime(false);
        archive.unpack(dir).at(&path)
    }
}

fn id_of(path: &Path) -> Result<String> {
    Ok(blake3::Hash::from_bytes(tree::file_digest(path)?.0).to_hex()[..32].to_owned())
}

fn pack(dir: &Path, nodes: &[Node], to: &File) -> io::Result<()> {
    let mut archive = tar::Builder::new(zstd::Encoder::new(to, 0)?);
    for Node { relative, kind, mode, bytes } in nodes {
        let mut header = Header::new_gnu();
        header.set_mode(*mode);
        header.set_size(0);
        header.set_uid(0);
        header.set_gid(0);
        match kind {
            Kind::Folder => {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, relative, io::empty())?;
            }
            Kind::Link(target) => {
                header.set_entry_type(EntryType::Symlink);
                // `append_link` would tidy the target, but only it can write a long one.
                match header.set_link_name_literal(target.as_os_str().as_encoded_bytes()) {
                    Ok(()) => archive.append_data(&mut header, relative, io::empty())?,
                    Err(_) => archive.append_link(&mut header, relative, target)?,
                }
            }
            Kind::File => {
                header.set_size(*bytes);
                let mut content = File::open(dir.join(relative))?.take(*bytes);
                archive.append_data(&mut header, relative, &mut content)?;
                if content.limit() > 0 || content.into_inner().metadata()?.len() != *bytes {
                    return Err(io::Error::other(format!(
                        "{} changed while it was read",
                        relative.display()
                    )));
                }
            }
        }
    }
    archive.into_inner()?.finish().map(drop)
}
