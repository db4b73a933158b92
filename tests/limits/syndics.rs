//! An upper master that asks too much of a syndic at once.

use std::collections::BTreeSet;

use brine_model::{BootTime, JobId};
use brine_protocol::link::{Publication, Request, Response};
use brine_protocol::syndic::{Order, Question, SyndicRequest, Task};
use brine_target::{Expression, Kind, Nodegroups};

use crate::harness::stand_in::{StandIn, job};
use crate::harness::{Fleet, PATIENCE, eventually};

#[derive(Debug, PartialEq)]
enum Heard {
    Matches { question: u64 },
    Steps { request: u64 },
}

async fn order(upper: &mut StandIn, task: Task) {
    upper.publish(&Publication::Order(Order::Task(task))).await;
}

async fn ask(upper: &mut StandIn, number: u64) {
    let (target, nodegroups) = (Expression::new(Kind::Glob, "*"), Nodegroups::default());
    let question = Question { target, nodegroups, patience: PATIENCE };
    upper.publish(&Publication::Order(Order::Match(number, question))).await;
}

/// Confirms every request but a report of steps.
async fn hear(upper: &mut StandIn) -> Heard {
    loop {
        let (number, request) = upper.request().await;
        if let Request::Syndic(SyndicRequest::Steps(_)) = request {
            return Heard::Steps { request: number };
        }
        upper.answer(number, Ok(Response::Stored)).await;
        if let Request::Syndic(SyndicRequest::Matches(question, _)) = request {
            return Heard::Matches { question };
        }
    }
}

#[tokio::test]
async fn a_syndic_passes_over_questions_while_too_many_are_open() {
    let (top, low) = (Fleet::new(), Fleet::new());
    let _syndic = low.syndic("low", &top, "");
    let mut upper = StandIn::meet(&top).await;
    for number in 0..300 {
        ask(&mut upper, number).await;
    }
    // Once this shows, it has read all the questions, and has had no way to answer one.
    let (job, minions) = (job("test.ping", &[]), vec!["web1".parse().unwrap()]);
    order(&mut upper, Task::Job { job, minions, deadline: BootTime::now() + PATIENCE }).await;
    eventually("the job", || low.brine(&["run", "jobs.list_jobs"]).stdout.contains("test.ping"));

    let mut answered = BTreeSet::new();
    while !answered.contains(&1000) {
        if let Heard::Matches { question } = hear(&mut upper).await {
            answered.insert(question);
            if answered.len() == 256 {
                ask(&mut upper, 1000).await;
            }
        }
    }
    assert_eq!(answered, (0..256).chain([1000]).collect());
}

#[tokio::test]
async fn a_syndic_reads_no_further_while_too_many_orders_wait() {
    let (top, low) = (Fleet::new(), Fleet::new());
    let _syndic = low.syndic("low", &top, "");
    let mut upper = StandIn::meet(&top).await;
    // It is busy with this one until its denial is confirmed.
    order(&mut upper, Task::Inquire(vec![(JobId::random(), "web1".parse().unwrap())])).await;
    let Heard::Steps { request } = hear(&mut upper).await else { panic!("no denial") };
    for _ in 0..256 {
        order(&mut upper, Task::Inquire(Vec::new())).await;
    }
    ask(&mut upper, 1).await;
    assert_eq!(hear(&mut upper).await, Heard::Matches { question: 1 });

    order(&mut upper, Task::Inquire(Vec::new())).await;
    ask(&mut upper, 2).await;
    upper.answer(request, Err("try again".to_owned())).await;
    let Heard::Steps { request } = hear(&mut upper).await else { panic!("it has read on") };
    upper.answer(request, Ok(Response::Stored)).await;
    assert_eq!(hear(&mut upper).await, Heard::Matches { question: 2 });
}
