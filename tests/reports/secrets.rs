use crate::support::Project;

#[test]
fn secrets_are_masked_in_every_format_and_in_the_job_summary() {
    let project = Project::new(
        r#"
        [[stage]]
        name = "leak"
        env = { DEPLOY_KEY = "hush-declared" }
        run = '''
            echo "$NPM_TOKEN $DEPLOY_KEY $DATABASE_URL $REMOTE $PEM_KEY $FLAVOUR"
            echo "$API_KEY2 $CHAT_WEBHOOK_URL ${AUTHORIZATION#Bearer }"
            echo "$NPM_TOKEN" | grep --color=always inherited
            false'''
        "#,
    )
    .env("NPM_TOKEN", "hush-inherited")
    .env("DATABASE_URL", "postgres://app:hush-password@db/app")
    .env("REMOTE", "https://hush-0123456789abcdefghij@example.com/repo")
    .env("PEM_KEY", "hush-line-one\nhush-line-two")
    .env("API_KEY2", "hush-numbered")
    .env("CHAT_WEBHOOK_URL", "https://example.com/hush-hook")
    .env("AUTHORIZATION", "Bearer hush-bearer")
    .env("FLAVOUR", "vanilla");
    let summary = project.sandbox.join("out/summary").display().to_string();
    let on_github = project.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", summary);
    on_github.gate("run").exits(1).says("postgres://app:***@db/app").says("vanilla").never_says("hush");
    assert!(project.out("summary").contains("***") && !project.out("summary").contains("hush"));
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        project.gate(&format!("report --format {format}")).exits(0).never_says("hush");
    }
    project.gate("run").exits(1);
    let elsewhere = project.env("NPM_TOKEN", "");
    elsewhere.gate("log").exits(0).says("vanilla").never_says("hush");
}
