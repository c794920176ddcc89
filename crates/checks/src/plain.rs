//! Text that an agent or a file wrote, made safe for a terminal, a CI log and XML.

/// `text` on one line, with each character that would act and not show written as its escape.
pub fn plain(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    // A CI runner takes these for commands to itself.
    let line = line.replace("##[", "## [").replace("##vso[", "## vso[");
    if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
}

/// As [`plain`], but a control character is `\x1b`, the way that Python and JavaScript write it.
pub fn escape(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_control() && !matches!(c, '\n' | '\r' | '\t') {
            escaped += &format!("\\x{:02x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    plain(&escaped)
}
