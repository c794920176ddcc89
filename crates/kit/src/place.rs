//! Places that a replica does not know.
//!
//! A vendor serves every real place, so one that a replica lacks is a gap and no mistake of the agent's. A replica has
//! no list of all that exist, so it takes a name for real unless it is plainly made up.

/// What people write when they mean a place or an airport that does not exist.
const MADE_UP: &str = "asdf atlantis fakecity gotham hogwarts invalid mordor narnia neverland nonexistent nosuch notacity \
    nowhere unknown wakanda xxx xyz zzz";

/// Whether `name`, which may have a region after a comma, could be that of a real place.
pub fn may_be_real(name: &str) -> bool {
    let letters: String = name.split(',').next().unwrap_or(name).chars().filter(|c| c.is_alphanumeric()).collect();
    let letters = letters.to_lowercase();
    letters.chars().count() > 1 && !MADE_UP.split(' ').any(|start| letters.starts_with(start))
}
