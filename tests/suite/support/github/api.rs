//! Answers to the requests that `gh` makes, told apart by the names of its queries.

use serde_json::{Value, json};

use super::Site;

const JSON: &str = "application/json; charset=utf-8";
const PAGE_SIZE: usize = 100;

impl Site {
    /// The status, content type and body.
    pub(super) fn answer(
        &mut self,
        line: &str,
        body: Value,
    ) -> (&'static str, &'static str, String) {
        self.requests.push((line.into(), body.clone()));
        if self.rejects_token {
            return ("401 Unauthorized", JSON, json!({ "message": "Bad credentials" }).to_string());
        }
        if let Some(query) = body["query"].as_str() {
            let answer = match self.graphql(query, &body["variables"]) {
                Ok(data) => json!({ "data": data }),
                Err(message) => json!({ "errors": [{ "type": "NOT_FOUND", "message": message }] }),
            };
            return ("200 OK", JSON, answer.to_string());
        }
        let job = line
            .split_once("/repos/acme/shop/actions/jobs/")
            .and_then(|(_, rest)| rest.split_once("/logs")?.0.parse().ok());
        match job.and_then(|job| self.logs.get(&job)) {
            Some(log) => ("200 OK", "text/plain", log.clone()),
            None => ("404 Not Found", JSON, json!({ "message": "Not Found" }).to_string()),
        }
    }

    pub(super) fn open_pull_request(&mut self, input: &Value) -> Value {
        let number = self.pull_requests.len() + 1;
        let head = input["headRefName"].as_str().unwrap();
        let (owner, branch) = head.split_once(':').unwrap_or(("acme", head));
        let opened = json!({
            "id": format!("PR_{number}"),
            "number": number,
            "url": format!("https://github.com/acme/shop/pull/{number}"),
            "title": input["title"],
            "body": input["body"],
            "state": "OPEN",
            "isDraft": input["draft"] == true,
            "baseRefName": input["baseRefName"],
            "headRefName": branch,
            "headRefOid": "",
            "isCrossRepository": owner != "acme",
            "headRepository": { "name": "shop" },
            "headRepositoryOwner": { "login": owner },
            "comments": { "nodes": [] },
        });
        self.pull_requests.push(opened.clone());
        opened
    }

    fn graphql(&mut self, query: &str, variables: &Value) -> Result<Value, String> {
        let name = ["query ", "mutation "].iter().find_map(|word| query.split_once(word));
        let name = name.and_then(|(_, rest)| rest.split(['(', '{']).next()).unwrap_or_default();
        let page = |all: &[Value]| page(all, variables);
        let checks = || {
            let rollup =
                (!self.checks.is_empty()).then(|| json!({ "contexts": page(&self.checks) }));
            json!({ "nodes": [{ "commit": { "statusCheckRollup": rollup } }] })
        };
        Ok(match name {
            "Viewer" => json!({ "viewer": { "login": "tester" } }),
            "RepositoryInfo" => json!({ "repository": {
                "id": "R_1",
                "name": "shop",
                "owner": { "login": "acme" },
                "viewerPermission": "WRITE",
                "defaultBranchRef": { "name": "main" },
            }}),
            "PullRequestCreate" => {
                json!({ "createPullRequest": { "pullRequest": self.open_pull_request(&variables["input"]) } })
            }
            "PullRequestForBranch" | "PullRequestList" => {
                let heads = [&variables["headRefName"], &variables["headBranch"]];
                let mut open = self.pull_requests.clone();
                open.retain(|one| one["state"] == "OPEN" && heads.contains(&&one["headRefName"]));
                json!({ "repository": { "pullRequests": page(&open) } })
            }
            "PullRequestByNumber" => {
                let mut found =
                    numbered(&self.pull_requests, &variables["pr_number"], "a PullRequest")?;
                found["statusCheckRollup"] = checks();
                found["reviews"] = page(&self.reviews);
                json!({ "repository": { "pullRequest": found } })
            }
            "PullRequestStatusChecks" => json!({ "node": { "statusCheckRollup": checks() } }),
            "ReviewThreads" => {
                json!({ "repository": { "pullRequest": { "reviewThreads": page(&self.threads) } } })
            }
            "IssueByNumber" => {
                let issue =
                    numbered(&self.issues, &variables["number"], "an issue or pull request")?;
                json!({ "repository": { "hasIssuesEnabled": true, "issue": issue } })
            }
            "CommentsForIssue" => {
                let issue = self.issues.iter().find(|issue| issue["id"] == variables["id"]);
                json!({ "node": { "comments": issue.map(|issue| &issue["comments"]) } })
            }
            "LabelledIssues" => {
                let mut found = self.issues.clone();
                found.retain(|it| {
                    it["labelNames"].as_array().unwrap().contains(&variables["label"])
                });
                // The query does not ask for them.
                found
                    .iter_mut()
                    .for_each(|it| drop(it.as_object_mut().unwrap().remove("comments")));
                let label = (!found.is_empty()).then(|| json!({ "issues": page(&found) }));
                json!({ "repository": { "label": label } })
            }
            _ => return Err(format!("the test server does not know this query: {query}")),
        })
    }
}

fn numbered(all: &[Value], number: &Value, what: &str) -> Result<Value, String> {
    let found = all.iter().find(|one| one["number"] == *number).cloned();
    found.ok_or(format!("Could not resolve to {what} with the number of {number}."))
}

fn page(all: &[Value], variables: &Value) -> Value {
    let cursor = variables["endCursor"].as_str().or(variables["after"].as_str());
    let start = cursor.map_or(0, |cursor| cursor.parse().unwrap());
    let end = all.len().min(start + PAGE_SIZE);
    json!({
        "totalCount": all.len(),
        "pageInfo": { "hasNextPage": end < all.len(), "endCursor": end.to_string() },
        "nodes": all[start..end],
    })
}
