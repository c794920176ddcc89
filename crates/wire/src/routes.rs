//! The table that leads from a host and a path to a door.

use std::collections::{BTreeMap, HashMap};

use axum::body::Body;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use foldhash::fast::RandomState;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::Sandbox;
use stuntbox_kit::Problem;

use crate::{Door, DoorRequest, DoorSpec, Fit, Head, KeyPlace, Sandboxes, Sent, Unserved, keys};

/// The place of a door, and that of a route in it.
type Place = (usize, usize);
/// By path: the doors that have it. Several have one only if all but the first are of services that a scenario must name.
type Paths = matchit::Router<Vec<Place>>;

pub struct RouteTable {
    doors: Vec<Door>,
    /// A vendor's host has its own doors' routes alone.
    by_host: HashMap<String, Paths, RandomState>,
    /// On the server's own host, all doors share one space of paths.
    shared: Paths,
    /// Each door takes a token wherever any door does. Headers come first.
    keys: Vec<KeyPlace>,
}

/// A route that a request has matched.
pub struct Matched<'a> {
    door: &'a Door,
    methods: &'a [Method],
    keys: &'a [KeyPlace],
}

impl RouteTable {
    /// Fails when two doors have one route, and a sandbox cannot be without the second.
    pub fn new(doors: Vec<Door>) -> Result<Self, Problem> {
        let mut places = BTreeMap::<(Option<&String>, &String), Vec<Place>>::new();
        for (place, Door { spec, .. }) in doors.iter().enumerate() {
            for (index, route) in spec.routes.iter().enumerate() {
                for host in spec.hosts.iter().map(Some).chain(route.is_shared.then_some(None)) {
                    places.entry((host, &route.path)).or_default().push((place, index));
                }
            }
        }
        let (mut by_host, mut shared) = (HashMap::<String, Paths, _>::default(), Paths::new());
        for ((host, path), places) in places {
            let clash = |(door, _): Place, why: String| {
                Problem::new(format!("the route {path} of {} cannot be served: {why}", doors[door].spec.via))
            };
            if let Some(second) = places[1..].iter().find(|(door, _)| !doors[*door].spec.is_optional) {
                return Err(clash(*second, "another door has it".to_owned()));
            }
            let paths = host.map_or(&mut shared, |host| by_host.entry(host.clone()).or_default());
            let first = places[0];
            paths.insert(path, places).map_err(|error| clash(first, error.to_string()))?;
        }
        let mut keys: Vec<KeyPlace> = doors.iter().flat_map(|door| door.spec.keys.iter().copied()).collect();
        keys.sort_by_key(|place| matches!(place, KeyPlace::Query(_)));
        Ok(Self { doors, by_host, shared, keys })
    }

    /// Whether the request carries the token of a live sandbox, wherever any door takes one.
    pub fn has_token(&self, head: &Head, sandboxes: &dyn Sandboxes) -> bool {
        keys::sandbox_of(head, &self.keys, sandboxes).is_ok()
    }

    /// Those that have the path. `host` has no port, and one that is no vendor's is the server's own.
    fn find(&self, host: &str, path: &str) -> impl Iterator<Item = Matched<'_>> {
        let places = self.by_host.get(host).unwrap_or(&self.shared).at(path).map_or(&[][..], |found| found.value);
        places.iter().map(|(door, route)| {
            let door = &self.doors[*door];
            Matched { door, methods: &door.spec.routes[*route].methods, keys: &self.keys }
        })
    }

    /// As [`RouteTable::find`], for a request that was meant for `host`: only that host's doors can have it, and
    /// only those that the sandbox has. A user's door refuses in its own form even what it has no route for.
    pub fn find_intercepted(&self, host: &str, head: &Head, sandbox: &Sandbox) -> Option<Matched<'_>> {
        let is_there = |door: &Door| door.spec.is_in(sandbox) && door.spec.hosts.iter().any(|own| own == host);
        let built_in = self.find(host, head.path()).find(|found| is_there(found.door));
        match self.custom(head, is_there) {
            Some((Fit::Route, custom)) => Some(custom),
            custom => built_in.or(custom.map(|(_, custom)| custom)),
        }
    }

    /// As [`RouteTable::find`], where the routes of the user's own replicas come before all but a sandbox's own.
    pub fn choose(&self, host: &str, head: &Head, sandboxes: &dyn Sandboxes) -> Option<Matched<'_>> {
        let is_absent = |spec: &DoorSpec| {
            spec.is_optional && keys::sandbox_of(head, &self.keys, sandboxes).is_ok_and(|sandbox| !spec.is_in(&sandbox))
        };
        // A service that a scenario names comes before a door that all have, except that of the scenario's user.
        let is_users = |sandbox: &Sandbox| sandbox.config.user.is_some() && head.path() == "/user";
        let is_named = |spec: &DoorSpec| {
            spec.is_optional && keys::sandbox_of(head, &self.keys, sandboxes).is_ok_and(|sandbox| !is_users(&sandbox))
        };
        let there = self.find(host, head.path()).filter(|found| !is_absent(&found.door.spec));
        let built_in = there
            .reduce(|best, next| if !best.door.spec.is_optional && is_named(&next.door.spec) { next } else { best });
        let is_reserved = || matches!(head.path().split('/').nth(1), Some("tools" | "mcp"));
        if self.doors.iter().all(|door| !door.spec.is_custom) || is_reserved() {
            return built_in;
        }
        let custom = match keys::sandbox_of(head, &self.keys, sandboxes) {
            Ok(sandbox) if is_users(&sandbox) => None,
            Ok(sandbox) => self.custom(head, |door| door.spec.is_in(&sandbox)),
            // The door says what is wrong with the token, but at the root it must not hide the server's pages.
            Err(_) => self.custom(head, |_| head.path_token().is_some() && built_in.is_none()),
        };
        match custom {
            Some((Fit::Route, custom)) => Some(custom),
            Some((Fit::PathOnly, custom)) => built_in.or(Some(custom)),
            _ => built_in,
        }
    }

    /// The first of the user's doors that fit best.
    fn custom(&self, head: &Head, is_there: impl Fn(&Door) -> bool) -> Option<(Fit, Matched<'_>)> {
        let doors = self.doors.iter().filter(|door| door.spec.is_custom && is_there(door));
        let fits = doors.map(|door| (door.handler.fit(head), Matched { door, methods: &[], keys: &self.keys }));
        fits.min_by_key(|(fit, _)| std::cmp::Reverse(*fit))
    }

    /// The 401 for a request at the root that has a user's route, and no sandbox's token.
    pub fn locked_out(&self, head: &Head, sandboxes: &dyn Sandboxes) -> Option<Response> {
        let door = self.doors.iter().find(|door| door.spec.is_custom && door.handler.fit(head) == Fit::Route)?;
        keys::sandbox_of(head, &self.keys, sandboxes).err().map(|error| door.handler.no_sandbox(error, head))
    }

    /// For a request that no door may have. None if it names no sandbox.
    pub fn unserved(&self, head: &Head, sandboxes: &dyn Sandboxes) -> Option<Unserved> {
        Unserved::of(keys::sandbox_of(head, &self.keys, sandboxes).ok()?, head)
    }
}

impl Matched<'_> {
    pub async fn serve(&self, sandboxes: &dyn Sandboxes, head: &Head, body: Body) -> Response {
        if !self.methods.is_empty() && !self.methods.contains(&head.method) {
            let allowed = self.methods.iter().map(Method::as_str).collect::<Vec<_>>().join(",");
            let error = ApiError::wrong_method(&head.method, head.path());
            let sandbox = keys::sandbox_of(head, self.keys, sandboxes).ok();
            if let Some(unserved) = sandbox.and_then(|sandbox| Unserved::of(sandbox, head)) {
                unserved.journal(error.0.clone(), Sent::new(head, body)).await;
            }
            return ([(header::ALLOW, allowed)], error).into_response();
        }
        match keys::sandbox_of(head, self.keys, sandboxes) {
            Ok(sandbox) => DoorRequest::drive(self.door, sandbox, head, body).await,
            Err(error) => self.door.handler.no_sandbox(error, head),
        }
    }
}

#[cfg(test)]
mod tests {
    use stuntbox_engine::door::Via;
    use stuntbox_kit::ToolError;

    use super::*;
    use crate::{Answer, Handler, Serving};

    struct Closed;

    impl Handler for Closed {
        fn answer<'a>(&'a self, _: &'a mut DoorRequest, _: &'a Head, _: Body) -> Serving<'a, Answer> {
            Box::pin(async { Err(ToolError::unsupported("closed")) })
        }

        fn error(&self, error: ToolError, _: &Head) -> Response {
            ApiError(error).into_response()
        }
    }

    fn door(name: &'static str, path: &str) -> Door {
        Door::new(Via::named(name), Closed).hosts([format!("{name}.test")]).paths([path])
    }

    #[test]
    fn a_vendors_host_leads_only_to_its_own_door() {
        let table = RouteTable::new(vec![door("a", "/a/{*rest}"), door("b", "/b")]).unwrap();
        let via = |host, path| table.find(host, path).next().map(|found| found.door.spec.via.name());
        assert_eq!(
            [via("localhost", "/a/1/2"), via("localhost", "/b"), via("localhost", "/a")],
            [Some("a"), Some("b"), None]
        );
        assert_eq!([via("a.test", "/a/1"), via("a.test", "/b")], [Some("a"), None]);
    }

    #[test]
    fn two_doors_cannot_have_one_route() {
        let problem = RouteTable::new(vec![door("a", "/x"), door("b", "/x")]).err().unwrap();
        assert!(problem.message.starts_with("the route /x of b cannot be served"), "{problem}");
    }
}
