//! The hooks for Python and Node. Their source is in the Python client, since the clients' packages carry them too.

pub const HOOKS: stuntbox_proxy::Hooks = &[
    ("python/sitecustomize.py", include_str!("../../clients/python/src/stuntbox/_hooks/sitecustomize.py")),
    ("python/stuntbox_imports.py", include_str!("../../clients/python/src/stuntbox/_hooks/stuntbox_imports.py")),
    ("python/stuntbox_hook.py", include_str!("../../clients/python/src/stuntbox/_hooks/stuntbox_hook.py")),
    ("preload.cjs", include_str!("../../clients/python/src/stuntbox/_hooks/preload.cjs")),
    ("hook.cjs", include_str!("../../clients/python/src/stuntbox/_hooks/hook.cjs")),
];
